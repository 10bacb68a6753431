package chart

// Lane is a row of bars along the X axis.
type Lane struct {
	Name string
	Bars []Bar
}

// Bar is a range in a lane. Its label is written in it if there is room, so that
// color is never the only signal.
type Bar struct {
	Name, Label string
	From, To    float64
	Color       Color
}

type row struct {
	Name                string
	Top, Middle, Height int
	Boxes               []box
}

type box struct {
	Bar
	X, Width, Middle string
	// Optional labels are dropped on a narrow screen.
	Optional bool
}

func (c Chart) rows() (rows []row, height int) {
	// The first two are pixels, and the others shares of the width.
	const pitch, margin, roomForLabel, roomOnAPhone = 22, 3, 0.025, 0.06

	for i, lane := range c.Lanes {
		r := row{Name: lane.Name, Top: i*pitch + margin, Middle: i*pitch + pitch/2, Height: pitch - 2*margin}
		for _, bar := range lane.Bars {
			from, to := c.X.share(bar.From), c.X.share(bar.To)
			if to-from < roomForLabel {
				bar.Label = ""
			}
			if to > from {
				r.Boxes = append(r.Boxes, box{bar, percent(from), percent(to - from), percent((from + to) / 2), to-from < roomOnAPhone})
			}
		}
		rows = append(rows, r)
	}
	return rows, len(rows) * pitch
}
