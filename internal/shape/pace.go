// Package shape owns how a load varies: when its messages are due, how large
// they are and which keys they get. All of it is a pure function of a seed.
package shape

import (
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/internal/units"
)

// The ways in which a rate can change.
const (
	Constant = "constant"
	Ramp     = "ramp"
	Steps    = "steps"
	Bursts   = "bursts"
)

// The ways in which messages can be spaced.
const (
	Even    = "even"
	Poisson = "poisson"
)

// Pace is relative to a rate, which is its peak. The zero value is constant and even.
type Pace struct {
	Shape, Arrivals string
	// Base is the share of the rate at which a ramp or steps start, and that flows between bursts.
	Base  float64
	Steps int
	// A burst starts Every so often, and lasts for Length.
	Every, Length time.Duration
}

// Varies reports whether the rate changes over time.
func (p Pace) Varies() bool { return p.Shape != "" && p.Shape != Constant }

// AlikeEachSecond reports whether any second's traffic can stand for any other's.
func (p Pace) AlikeEachSecond() bool {
	return !p.Varies() || p.Shape == Bursts && p.Every <= time.Second
}

// Valid reports whether a schedule can follow the pace.
func (p Pace) Valid() bool {
	switch p.Shape {
	case Ramp, Steps:
		return p.Base > 0 && p.Base <= 1 && (p.Shape == Ramp || p.Steps > 1)
	case Bursts:
		return p.Base >= 0 && p.Base <= 1 && p.Length > 0 && p.Length < p.Every
	default:
		return !p.Varies()
	}
}

// String gives the words that follow the rate. It is empty for a constant, even pace.
func (p Pace) String() string {
	var words string
	switch base := fmt.Sprintf("%.4g%%", 100*p.Base); p.Shape {
	case Ramp:
		words = "at the end of a ramp from " + base
	case Steps:
		words = fmt.Sprintf("in the last of %d steps from %s", p.Steps, base)
	case Bursts:
		words = fmt.Sprintf("for %s in every %s and %s of that between", units.FormatDuration(p.Length), units.FormatDuration(p.Every), base)
	}
	switch {
	case p.Arrivals != Poisson:
		return words
	case words == "":
		return "with Poisson arrivals"
	default:
		return words + ", with Poisson arrivals"
	}
}
