package figure

import (
	"fmt"
	"math"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	publish  = "publish_"
	endToEnd = "end_to_end_"
)

var statistics = []string{"p50", "p90", "p99", "p999", "p9999", "max"}

// beyond is the share of messages that may be slower than each statistic.
var beyond = map[string]float64{"p50": 0.5, "p90": 0.1, "p99": 0.01, "p999": 0.001, "p9999": 0.0001, "max": 0}

// Latencies lists the figures that are latencies.
func Latencies() (names []string) {
	for _, prefix := range []string{publish, endToEnd} {
		for _, statistic := range statistics {
			names = append(names, prefix+statistic)
		}
	}
	return names
}

// Statistic returns the last part of a latency's name, such as "p99", or nothing for another figure.
func Statistic(name string) string {
	for _, prefix := range []string{publish, endToEnd} {
		if statistic, found := strings.CutPrefix(name, prefix); found {
			return statistic
		}
	}
	return ""
}

// Lag is the generator's own at the percentile of a latency, in microseconds. It is zero for another figure.
func Lag(r *result.Run, name string) int64 { return at(r.Latency.GeneratorLag, Statistic(name)) }

func at(l result.Latency, statistic string) int64 {
	return map[string]int64{"p50": l.P50, "p90": l.P90, "p99": l.P99, "p999": l.P999, "p9999": l.P9999, "max": l.Max}[statistic]
}

// Untimed counts the messages of the whole run that have no publish latency.
func Untimed(r *result.Run) int64 {
	if r.Transactions != nil {
		return r.Messages.Unsent + r.Messages.Uncommitted
	}
	return r.Messages.Unsent + r.Messages.Failed + r.Messages.Unknown
}

// untimedInPhase leaves out, where the schedule tells, the messages of the warm-up.
func untimedInPhase(r *result.Run) int64 {
	if r.Load.Rate == 0 {
		return Untimed(r)
	}
	const roundingError = 1e-3
	due := int64(math.Ceil(r.OfferedRate()*r.DurationS - roundingError))
	return min(Untimed(r), max(0, due-r.Latency.Publish.Count))
}

// latency ranks a message that never got through behind all that did.
func latency(r *result.Run, toTheEnd bool, statistic string) Reading {
	l, missing, what := r.Latency.Publish, untimedInPhase(r), "messages"
	if toTheEnd {
		owed := (l.Count + missing) * int64(r.Load.Subscriptions)
		l, missing, what = r.Latency.EndToEnd, max(0, owed-r.Latency.EndToEnd.Count), "deliveries"
	}
	// This many of the timed messages may still be slower.
	slower := beyond[statistic]*float64(l.Count+missing) - float64(missing)
	switch {
	case l.Count == 0:
		return never("no samples")
	case slower < 0:
		return never(fmt.Sprintf("%s %s that never got through", units.FormatCount(missing), what))
	}
	got := at(l, statistic)
	for _, p := range l.Curve {
		if missing > 0 && p.Percentile <= 100*(1-slower/float64(l.Count)) {
			got = max(got, p.US)
		}
	}
	return Reading{Value: float64(got)}
}
