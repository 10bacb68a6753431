package chart

import (
	"math"
	"strings"
	"testing"
)

func TestGapsBreakTheLineAndLonePointsShow(t *testing.T) {
	c := Chart{X: Seconds("", 10), Y: Seconds("", 10)}
	got := c.trace(Series{Points: []Point{
		{X: 0, Y: 0}, {X: 1, Y: 10}, {Gap: true}, {X: 5, Y: 5}, {Y: math.NaN()}, {X: 9, Y: 1}, {X: 10, Y: 1},
	}})
	if got.Path != "M0 10000L1000 0M9000 9000L10000 9000" || got.Dots != "M5000 5000h.01" {
		t.Errorf("got path %q and dots %q", got.Path, got.Dots)
	}
}

func TestChartOfGapsIsEmpty(t *testing.T) {
	c := Chart{X: Seconds("", 1), Y: Rate("", 0), Series: []Series{{Points: []Point{{Gap: true}}}}}
	if got, err := c.HTML(); got != "" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `"></title><script>`
	got, err := Chart{
		Description: name, X: Seconds(name, 1), Y: Rate(name, 1),
		Series: []Series{{Name: name, Points: []Point{{}}}},
		Bands:  []Band{{Name: name, To: 1}},
	}.HTML()
	if err != nil || strings.Contains(string(got), "<script") || !strings.Contains(string(got), "&lt;script") {
		t.Errorf("got %s, %v", got, err)
	}
}
