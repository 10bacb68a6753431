package speed

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/units"
)

// samples holds, by the name of a series, a figure from each round.
type samples map[string][]float64

// row compares the series "subject/figure" with "against/figure". Without against, it has no ratio.
type row struct {
	name, unit       string
	figure           string
	subject, against string
	// againstFigure, if set, is against's.
	againstFigure string
	target        target
}

// target is met if the ratio, or else the figure, is on its side of the bound.
type target struct {
	text   string
	bound  float64
	atMost bool
}

func atMost(text string, bound float64) target { return target{"at most " + text, bound, true} }
func atLeast(text string, bound float64) target {
	return target{"at least " + text, bound, false}
}

func (t target) met(value float64) bool {
	return t.atMost && value <= t.bound || !t.atMost && value >= t.bound
}

// section is one table.
type section struct {
	title            string
	subject, against string
	rows             []row
}

// number keeps three digits.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	if math.Abs(rounded) >= 1000 {
		return units.FormatCount(int64(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func spread(values []float64, unit string) string {
	return strings.TrimSpace(number(figure.Median(values))+" "+unit) + " (" + number(slices.Min(values)) + "–" + number(slices.Max(values)) + ")"
}

// cells returns none for a row that was not measured. A ratio is taken within each round.
func (r row) cells(s samples) (cells []string, missed bool) {
	againstFigure := r.figure
	if r.againstFigure != "" {
		againstFigure = r.againstFigure
	}
	own, other := s[r.subject+"/"+r.figure], s[r.against+"/"+againstFigure]
	if len(own) == 0 || r.against != "" && len(other) != len(own) {
		return nil, false
	}
	cells, judged := []string{r.name, spread(own, r.unit), "", "", r.target.text, ""}, own
	if r.against != "" {
		judged = make([]float64, len(own))
		for i := range own {
			judged[i] = own[i] / other[i]
		}
		cells[2], cells[3] = spread(other, r.unit), spread(judged, "")
	}
	if missed = r.target.text != "" && !r.target.met(figure.Median(judged)); missed {
		cells[5] = "**no**"
	} else if r.target.text != "" {
		cells[5] = "yes"
	}
	return cells, missed
}

func render(sections []section, s samples) (markdown string, missed int) {
	var out strings.Builder
	for _, sec := range sections {
		columns := 4
		if slices.ContainsFunc(sec.rows, func(r row) bool { return r.target.text != "" }) {
			columns = 6
		}
		var lines []string
		for _, r := range sec.rows {
			cells, miss := r.cells(s)
			if cells != nil {
				lines = append(lines, "| "+strings.Join(cells[:columns], " | ")+" |")
			}
			if miss {
				missed++
			}
		}
		if len(lines) > 0 {
			head := []string{"", sec.subject, sec.against, "Ratio", "Target", "Met"}[:columns]
			fmt.Fprintf(&out, "\n### %s\n\n| %s |\n|%s\n%s\n", sec.title, strings.Join(head, " | "), strings.Repeat("---|", columns), strings.Join(lines, "\n"))
		}
	}
	return out.String(), missed
}

// The page's tables stand between these lines.
const beginMark, endMark = "<!-- go run ./ci/bench writes from here -->\n", "\n<!-- to here -->"

func replaceTables(page, tables string) (string, error) {
	before, rest, begins := strings.Cut(page, beginMark)
	_, after, ends := strings.Cut(rest, endMark)
	if !begins || !ends {
		return "", fmt.Errorf("the page lacks the lines %q and %q", strings.TrimSpace(beginMark), strings.TrimSpace(endMark))
	}
	return before + beginMark + tables + endMark + after, nil
}
