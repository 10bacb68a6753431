package shape

import (
	"math"
	"sort"
	"time"
)

// curve is a rate over time, in straight pieces. Its times are in seconds.
type curve struct {
	pieces []piece
	// length and messages are those of all the pieces, which start over if the curve repeats.
	length, messages float64
	repeats          bool
	// The load joins a curve that repeats part of the way through.
	skippedTime, skippedMessages float64
}

// piece starts at a time, by which so many messages were expected.
type piece struct{ from, after, rate, slope float64 }

func newCurve(p Pace, rate float64, warmup, duration time.Duration) *curve {
	c, base := new(curve), p.Base*rate
	if p.Shape == Bursts {
		c.add(p.Length.Seconds(), rate, rate)
		c.add((p.Every - p.Length).Seconds(), base, base)
		skipped := (p.Every - warmup%p.Every) % p.Every
		c.repeats, c.skippedTime = true, skipped.Seconds()
		c.skippedMessages = rate*min(skipped, p.Length).Seconds() + base*max(0, skipped-p.Length).Seconds()
		return c
	}
	c.add(warmup.Seconds(), base, base)
	if p.Shape == Ramp {
		c.add(duration.Seconds(), base, rate)
	}
	for i := 0; p.Shape == Steps && i < p.Steps; i++ {
		level := base + (rate-base)*float64(i)/float64(p.Steps-1)
		c.add(duration.Seconds()/float64(p.Steps), level, level)
	}
	c.add(1, rate, rate) // The last piece has no end.
	return c
}

func (c *curve) add(seconds, first, last float64) {
	if seconds > 0 && last > 0 {
		c.pieces = append(c.pieces, piece{from: c.length, after: c.messages, rate: first, slope: (last - first) / seconds})
	}
	c.length += seconds
	c.messages += seconds * (first + last) / 2
}

// secondsTo is when so many messages are expected to have been due.
func (c *curve) secondsTo(messages float64) float64 {
	var start float64
	if c.repeats {
		// Rounding must not put a burst's first message at the end of the one before.
		const slack = 1e-9
		messages += c.skippedMessages
		cycles := math.Floor(messages/c.messages + slack)
		messages, start = max(0, messages-cycles*c.messages), cycles*c.length-c.skippedTime
	}
	p := c.pieces[sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].after > messages })-1]
	n := messages - p.after
	// This root of rate·t + slope·t²/2 = n holds for a slope of zero too.
	return max(0, start+p.from+2*n/(p.rate+math.Sqrt(p.rate*p.rate+2*p.slope*n)))
}
