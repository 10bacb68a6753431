package reports

import (
	"fmt"
	"math"

	"github.com/brokerlab/brokerlab/internal/result"
)

// ratioPlot has a row for each metric of a gate, on one logarithmic axis. Across
// it, places are in percent, and down it in pixels.
type ratioPlot struct {
	Height int
	Ticks  []ratioTick
	Rows   []ratioRow
	// Same is where the two sides are equal.
	Same string
}

type ratioTick struct {
	At, Text string
	// Optional ticks lose their text on a narrow screen.
	Optional bool
}

type ratioRow struct {
	Name, Color string
	// Top is where the name ends, the runs lie at Runs and the interval at Bar.
	Top, Runs, Bar int
	Median         string
	// Low and High are empty without an interval, and Margin if the metric is not gated.
	Low, High, Margin, Beyond string
	Dots                      []ratioDot
}

type ratioDot struct {
	At, Title string
	// Y varies, to keep neighbouring runs from hiding one another.
	Y int
}

func plotRatios(metrics []result.Comparison) *ratioPlot {
	const rowHeight, padding, maxTicks = 64, 1.04, 9
	// The axis is the gated metrics'. What lies beyond it is drawn at its end.
	lowest, highest := 0.95, 1.05
	for _, c := range metrics {
		for _, ratio := range append([]*float64{&c.Margin, &c.Ratio}, c.Ratios...) {
			if c.Gated && ratio != nil && *ratio > 0 {
				lowest, highest = min(lowest, max(*ratio, min(c.Ratio, 1)/2, 1e-3)), max(highest, min(*ratio, 2*max(c.Ratio, c.Margin), 1e3))
			}
		}
	}
	lowest, highest = lowest/padding, highest*padding
	share := func(ratio float64) float64 {
		return 100 * math.Log(min(max(ratio, lowest), highest)/lowest) / math.Log(highest/lowest)
	}
	at := func(ratio float64) string { return fmt.Sprintf("%.2f%%", share(ratio)) }

	p := &ratioPlot{Same: at(1), Ticks: []ratioTick{{At: at(1), Text: change(1)}}}
	for _, ticks := range [][]float64{{1.05, 1.1, 1.2, 1.3, 1.5, 2, 3, 5, 11, 101}, {0.95, 0.9, 0.8, 0.7, 0.5, 0.25, 0.1, 0.01}} {
		last, optional := 1.0, true
		for _, ratio := range ticks {
			if ratio > lowest && ratio < highest && math.Abs(share(ratio)-share(last)) >= 100/maxTicks {
				p.Ticks = append(p.Ticks, ratioTick{at(ratio), change(ratio), optional})
				last, optional = ratio, !optional
			}
		}
	}
	for _, c := range metrics {
		if c.Ratio <= 0 {
			continue
		}
		row := ratioRow{Name: c.Name + " " + change(c.Ratio), Color: "gray", Top: p.Height + 16, Runs: p.Height + 31, Bar: p.Height + 50, Median: at(c.Ratio)}
		if c.Gated {
			row.Color, row.Margin, row.Beyond = "blue", at(c.Margin), fmt.Sprintf("%.2f%%", 100-share(c.Margin))
		}
		if c.Low != nil && c.High != nil {
			row.Low, row.High = at(*c.Low), at(*c.High)
		}
		for i, ratio := range c.Ratios {
			if ratio != nil {
				row.Dots = append(row.Dots, ratioDot{at(*ratio), fmt.Sprintf("%d: %s", i+1, change(*ratio)), row.Runs + 3*(i%5) - 6})
			}
		}
		p.Rows, p.Height = append(p.Rows, row), p.Height+rowHeight
	}
	if len(p.Rows) == 0 {
		return nil
	}
	return p
}
