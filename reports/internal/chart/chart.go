// Package chart owns line charts, columns, heatmaps and lanes as inline SVG. It knows nothing about runs.
//
// The outer SVG has no viewBox: labels are placed in percent and keep their
// size at any width, while the lines stretch in a nested SVG. Colors and
// strokes are classes, which the page package's style sheet defines.
package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"
)

// Chart is any number of lines over shared axes.
type Chart struct {
	// Description is what a screen reader says in place of the picture.
	Description string
	X, Y        Axis
	Series      []Series
	Fills       []Fill
	Bands       []Band
	// Short charts take less height.
	Short bool
	// Lanes take the place of Series and Y, of which only the title is used.
	Lanes []Lane
}

// Series is one line. One with no points is left out of the legend too.
type Series struct {
	Name   string
	Color  Color
	Stroke Stroke
	Points []Point
}

// Dot adds a point that no line joins to another.
func (s *Series) Dot(x, y float64) { s.Points = append(s.Points, Point{X: x, Y: y}, Point{Gap: true}) }

// Point is a value on a line, or a Gap in it.
type Point struct {
	X, Y float64
	Gap  bool
}

// Band shades a range of the X axis. Its name goes in the legend, where it
// cannot collide with another however narrow the band is.
type Band struct {
	Name     string
	From, To float64
	// Alarm bands have a color of their own, and are drawn however short they are.
	Alarm bool
	// Label is written above an alarm band, if there is room.
	Label string
}

// Color is a hue that stays distinct under the common kinds of color blindness.
type Color string

// The colors.
const (
	Blue   Color = "blue"
	Orange Color = "orange"
	Purple Color = "purple"
	Green  Color = "green"
	Gray   Color = "gray"
	Ink    Color = "ink"
)

// Stroke tells lines apart without color, and where they coincide.
type Stroke string

// The strokes.
const (
	Solid  Stroke = "solid"
	Dashed Stroke = "dashed"
	Dotted Stroke = "dotted"
	Faint  Stroke = "faint"
	Wide   Stroke = "wide"
)

//go:embed chart.html.tmpl
var source string

var markup = template.Must(template.New("chart").Parse(source))

// HTML draws the chart with its legend. It is empty when there is no point to draw.
func (c Chart) HTML() (template.HTML, error) {
	d := c.layOut()
	if len(d.Lines)+len(d.Areas)+len(d.Rows) == 0 {
		return "", nil
	}
	var out strings.Builder
	if err := markup.Execute(&out, d); err != nil {
		return "", fmt.Errorf("draw chart %q: %w", c.Description, err)
	}
	return template.HTML(out.String()), nil
}

// drawing is a chart in the coordinates of its SVG.
type drawing struct {
	Chart
	XLabels, YLabels []label
	Lines            []line
	Areas            []area
	Shades           []shade
	ShadeNames       []string
	AlarmNames       []string
	Flags            []flag
	Rows             []row
	Height           int
}

type label struct {
	At, Text string
	// Optional labels are dropped on a narrow screen.
	Optional bool
}

type line struct {
	Series
	// Dots are the points that have a gap on both sides, which no line would show.
	Path, Dots string
}

type shade struct {
	Name, X, Width string
	Alarm          bool
}

func (c Chart) layOut() drawing {
	const labelsOnAPhone, thinnestAlarm = 5, 0.004

	d := drawing{Chart: c}
	for i, t := range c.X.ticks {
		optional := len(c.X.ticks) > labelsOnAPhone && i%2 == 1
		d.XLabels = append(d.XLabels, label{percent(c.X.share(t.value)), t.label, optional})
	}
	for _, t := range c.Y.ticks {
		d.YLabels = append(d.YLabels, label{At: percent(1 - c.Y.share(t.value)), Text: t.label})
	}
	for _, s := range c.Series {
		if l := c.trace(s); l.Path != "" || l.Dots != "" {
			d.Lines = append(d.Lines, l)
		}
	}
	for _, b := range c.Bands {
		if from, to := c.X.share(b.From), c.X.share(b.To); b.Alarm {
			d.Shades = append(d.Shades, shade{b.Name, percent(from), percent(max(to-from, thinnestAlarm)), true})
		} else if to > from {
			d.Shades = append(d.Shades, shade{b.Name, percent(from), percent(to - from), false})
			d.ShadeNames = append(d.ShadeNames, b.Name)
		}
	}
	d.Flags, d.AlarmNames = c.flags(), c.alarmNames()
	d.Areas = c.areas()
	d.Rows, d.Height = c.rows()
	return d
}

// place gives whole coordinates in the nested SVG, so that rectangles that touch leave no seam.
func (c Chart) place(x, y float64) (across, down float64) {
	// units is the side of its viewBox.
	const units = 10000
	return math.Round(units * c.X.share(x)), math.Round(units * (1 - c.Y.share(y)))
}

func (c Chart) trace(s Series) line {
	isGap := func(i int) bool {
		return i < 0 || i >= len(s.Points) || s.Points[i].Gap || math.IsNaN(s.Points[i].X) || math.IsNaN(s.Points[i].Y)
	}
	var path, dots strings.Builder
	for i, p := range s.Points {
		if isGap(i) {
			continue
		}
		x, y := c.place(p.X, p.Y)
		switch {
		case isGap(i-1) && isGap(i+1):
			fmt.Fprintf(&dots, "M%.0f %.0fh.01", x, y)
		case isGap(i - 1):
			fmt.Fprintf(&path, "M%.0f %.0f", x, y)
		default:
			fmt.Fprintf(&path, "L%.0f %.0f", x, y)
		}
	}
	return line{s, path.String(), dots.String()}
}
