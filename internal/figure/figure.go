// Package figure owns the numbers by which a run is judged: their names, and how
// each is read from a result. Thresholds, gates, searches and sweeps all use these.
package figure

import (
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
)

// The names of the figures that are not latencies.
const (
	Throughput        = "throughput"
	CPUPerMessage     = "cpu_per_message"
	PeakMemory        = "peak_memory"
	WrittenPerMessage = "written_per_message"
	Unavailability    = "unavailability"
	Recovery          = "recovery"
)

// Unit is what a figure counts.
type Unit int

// The units. Only for a rate is more better.
const (
	Microseconds Unit = iota
	Bytes
	MessagesPerSecond
)

// UnitOf returns the unit of a figure.
func UnitOf(name string) Unit {
	switch name {
	case Throughput:
		return MessagesPerSecond
	case PeakMemory, WrittenPerMessage:
		return Bytes
	default:
		return Microseconds
	}
}

// Names lists every figure.
func Names() []string {
	return append(Latencies(), Throughput, CPUPerMessage, PeakMemory, WrittenPerMessage, Unavailability, Recovery)
}

// IsCost reports whether a figure is known only of nodes that were launched.
func IsCost(name string) bool {
	return name == CPUPerMessage || name == PeakMemory || name == WrittenPerMessage
}

// Reading is a figure of one run.
type Reading struct {
	// Value is infinite for what never happened, such as a delivery.
	Value float64
	// Partial means that the truth may be higher. A figure that was not measured is a partial zero.
	Partial bool
	// Instead, if set, is to be shown in place of the value.
	Instead string
}

// Exact reports whether the value can be compared with another run's.
func (r Reading) Exact() bool { return !r.Partial && !math.IsInf(r.Value, 0) }

func unknown(why string) Reading { return Reading{Partial: true, Instead: why} }
func never(what string) Reading  { return Reading{Value: math.Inf(1), Instead: what} }

// Read returns one figure of a run.
func Read(r *result.Run, name string) Reading {
	var broker result.Spent
	if r.Usage != nil {
		broker = r.Usage.Broker
	}
	switch name {
	case Throughput:
		return Reading{Value: r.Throughput.MessagesPerS}
	case CPUPerMessage:
		return ifKnown(broker.CPUPerMessageUS)
	case PeakMemory:
		return ifKnown(broker.PeakMemoryBytes)
	case WrittenPerMessage:
		return ifKnown(broker.WrittenBytesPerMessage)
	case Unavailability:
		return worstFault(r, unavailability)
	case Recovery:
		return worstFault(r, recovery)
	default:
		return latency(r, strings.HasPrefix(name, endToEnd), Statistic(name))
	}
}

// All returns the exact figures of a run, by name.
func All(r *result.Run) map[string]float64 {
	all := map[string]float64{}
	for _, name := range Names() {
		if reading := Read(r, name); reading.Exact() {
			all[name] = reading.Value
		}
	}
	return all
}

// Median does not change its argument, and is zero for no values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Across returns a figure of each sample that has it.
func Across(samples []result.Sample, name string) (values []float64) {
	for _, s := range samples {
		if value, has := s.Figures[name]; has {
			values = append(values, value)
		}
	}
	return values
}

func ifKnown[T int64 | float64](value *T) Reading {
	if value == nil {
		return unknown("no measurement")
	}
	return Reading{Value: float64(*value)}
}

func worstFault(r *result.Run, read func(*result.Cost) Reading) Reading {
	var worst *Reading
	for _, f := range r.Faults {
		if f.Cost == nil {
			continue
		}
		reading := read(f.Cost)
		if worst != nil {
			partial := worst.Partial || reading.Partial
			if worst.Value > reading.Value {
				reading = *worst
			}
			reading.Partial = partial
		}
		worst = &reading
	}
	if worst == nil {
		return unknown("no fault during the load")
	}
	return *worst
}

func unavailability(c *result.Cost) Reading {
	longest, open := c.NoWrites.US, c.NoWrites.Open
	for _, p := range c.Partitions {
		longest, open = max(longest, p.US), open || p.Open
	}
	if open {
		return never("writes that never resumed")
	}
	return Reading{Value: float64(longest)}
}

func recovery(c *result.Cost) Reading {
	if c.Recovery == result.NotRecovered {
		return never("no recovery")
	}
	return Reading{Value: float64(c.RecoveryUS), Partial: c.Recovery != result.Recovered}
}
