package chart

import (
	"math"
	"strconv"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// Axis maps values to positions. Its zero value is of use only beside Lanes.
type Axis struct {
	Title string

	low, high float64
	// scale turns a value into the space in which the axis is linear.
	scale func(float64) float64
	ticks []tick
}

type tick struct {
	value float64
	label string
}

// share is how far along the axis v lies, from 0 to 1.
func (a Axis) share(v float64) float64 {
	v = min(max(v, a.low), a.high)
	return (a.scale(v) - a.scale(a.low)) / (a.scale(a.high) - a.scale(a.low))
}

// Seconds is a time axis from zero to end.
func Seconds(title string, end float64) Axis {
	end = max(end, 0.001)
	return linear(title, end, roundStep(end/8), format.Seconds)
}

// Rate is a linear axis from zero to a round number above peak.
func Rate(title string, peak float64) Axis { return Amount(title, max(peak, 1)) }

// Amount is Rate for what may be a small fraction.
func Amount(title string, peak float64) Axis {
	peak = min(max(peak, 0.05), math.MaxInt64)
	step := roundStep(peak / 5)
	return linear(title, (math.Floor(peak/step)+1)*step, step, compact)
}

// Change is a linear axis of percentages that spans zero and two others.
func Change(title string, lowest, highest float64) Axis {
	lowest, highest = max(min(lowest, 0), -100), min(max(highest, 1), 1e6)
	step := roundStep((highest - lowest) / 5)
	first, last := math.Floor(lowest/step), math.Floor(highest/step)+1
	a := Axis{Title: title, low: first * step, high: last * step, scale: unscaled}
	for i := first; i <= last; i++ {
		label := format.Number(i*step) + "%"
		if i > 0 {
			label = "+" + label
		}
		a.ticks = append(a.ticks, tick{i * step, label})
	}
	return a
}

// Places is an axis with a place for each name, at 0, 1, 2 and so on. It labels as many as fit.
func Places(title string, names []string) Axis {
	const maxLabels = 12
	a := Axis{Title: title, low: -0.5, high: float64(max(len(names), 1)) - 0.5, scale: unscaled}
	for i := 0; i < len(names); i += int(roundStep(max(1, float64(len(names))/maxLabels))) {
		a.ticks = append(a.ticks, tick{float64(i), names[i]})
	}
	return a
}

func unscaled(v float64) float64 { return v }

// Latency is a logarithmic axis that spans two latencies in microseconds.
// Zero has no logarithm, so it is drawn at 1 µs.
func Latency(title string, lowest, highest int64) Axis {
	low := max(float64(lowest), 1)
	high := max(float64(highest), low*2)
	multiples := []float64{1}
	if high/low <= 100 {
		multiples = []float64{1, 2, 5}
	}
	var ticks []tick
	for decade := 1.0; ; decade *= 10 {
		for _, multiple := range multiples {
			value := decade * multiple
			if value <= low {
				ticks = nil
			}
			ticks = append(ticks, tick{value, roundMicros(value)})
			if value >= high {
				return Axis{Title: title, low: ticks[0].value, high: value, scale: math.Log10, ticks: ticks}
			}
		}
	}
}

// Tail is a percentile axis on which each further nine takes the same room.
// It reaches the percentile highest, and at least p90.
func Tail(title string, highest float64) Axis {
	a := Axis{Title: title, high: min(max(highest, 90), 100-1e-9), scale: nines, ticks: []tick{{0, "p0"}}}
	for n := 1; float64(n) <= nines(a.high)+1e-3; n++ {
		percentile := 100 - 100*math.Pow10(-n)
		a.ticks = append(a.ticks, tick{percentile, format.Percentile(percentile)})
	}
	return a
}

func nines(percentile float64) float64 {
	return -math.Log10(1 - percentile/100)
}

func linear(title string, high, step float64, label func(float64) string) Axis {
	a := Axis{Title: title, high: high, scale: unscaled}
	for i := range int(high/step+1e-9) + 1 {
		value := float64(i) * step
		a.ticks = append(a.ticks, tick{value, label(value)})
	}
	return a
}

// roundStep is the first of 1, 2, 5, 10, 20… in any decade that reaches least.
func roundStep(least float64) float64 {
	decade := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, multiple := range []float64{1, 2, 5} {
		if decade*multiple >= least {
			return decade * multiple
		}
	}
	return decade * 10
}

func compact(v float64) string {
	switch {
	case v >= 1e6:
		return format.Number(v/1e6) + "M"
	case v >= 1e3:
		return format.Number(v/1e3) + "k"
	default:
		return format.Number(v)
	}
}

func roundMicros(us float64) string {
	switch {
	case us >= 1e6:
		return format.Number(us/1e6) + " s"
	case us >= 1e3:
		return format.Number(us/1e3) + " ms"
	default:
		return format.Number(us) + " µs"
	}
}

func percent(share float64) string {
	return strconv.FormatFloat(share*100, 'f', 2, 64) + "%"
}
