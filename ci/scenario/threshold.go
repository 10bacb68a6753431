package scenario

import (
	"fmt"
	"math"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

func threshold(r *result.Run, e spec.Expectation) result.Threshold {
	t, got := result.Threshold{Name: e.Name}, figure.Read(r, e.Name)
	switch figure.UnitOf(e.Name) {
	case figure.MessagesPerSecond:
		t.Want, t.Got = fmt.Sprintf("at least %s msg/s", units.FormatNumber(e.AtLeast)), fmt.Sprintf("%.1f msg/s", got.Value)
		t.Met = got.Value >= e.AtLeast
	case figure.Bytes:
		bytes := int64(math.Ceil(got.Value))
		t.Want, t.Got = "at most "+units.ExactBytes(e.AtMostBytes), units.FormatCount(bytes)+" bytes"
		t.Met = bytes <= e.AtMostBytes
	default:
		ns := math.Round(got.Value * float64(time.Microsecond))
		t.Want, t.Got = fmt.Sprintf("at most %v", e.AtMost), time.Duration(ns).String()
		t.Met = ns <= float64(e.AtMost)
	}
	if got.Partial {
		t.Got, t.Unknown, t.Met = t.Got+" or more", t.Met, false
	}
	if got.Instead != "" {
		t.Got = got.Instead
	}
	return t
}

func metBarring(lag time.Duration, r *result.Run, e spec.Expectation) bool {
	e.AtMost += lag
	return threshold(r, e).Met
}
