package chart

import (
	"fmt"
	"strings"
)

// Shades is how many depths of its color a Fill can have.
const Shades = 6

// Fill is rectangles of one color: columns, or the cells of one shade in a heatmap.
type Fill struct {
	Name  string
	Color Color
	// Shade runs from 1, the palest, to Shades.
	Shade int
	Rects []Rect
}

// Rect is a range on each axis.
type Rect struct{ Left, Right, Bottom, Top float64 }

type area struct {
	Fill
	Path string
}

// areas makes one path of each fill, which is far smaller than an element for each rectangle.
func (c Chart) areas() (areas []area) {
	for _, f := range c.Fills {
		var path strings.Builder
		for _, r := range f.Rects {
			left, top := c.place(r.Left, r.Top)
			if right, bottom := c.place(r.Right, r.Bottom); right > left && bottom > top {
				fmt.Fprintf(&path, "M%.0f %.0fh%.0fv%.0fh%.0fz", left, top, right-left, bottom-top, left-right)
			}
		}
		if path.Len() > 0 {
			areas = append(areas, area{f, path.String()})
		}
	}
	return areas
}
