package capacity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// A backlog grows if it gains more than growthShare of the rate, and more than a few messages in all.
	growthShare, fewMessages = 0.02, 10
	// overloadedShare of the rate, or less, getting through is no accident of timing.
	overloadedShare = 0.9
	// saturated is the share of a machine's time beyond which its processes wait for one another.
	saturated = 0.9
)

// brokePromise tells a run that failed verification from one that was only too slow.
func brokePromise(r *result.Run) bool {
	broken := slices.ContainsFunc(r.Anomalies, func(a result.Anomaly) bool { return a.Count > 0 && !a.Allowed })
	return r.Verdict == result.Fail && (broken || len(missedObjectives(r)) == 0)
}

func missedObjectives(r *result.Run) []result.Threshold {
	return slices.DeleteFunc(slices.Clone(r.Thresholds), func(t result.Threshold) bool { return t.Met || figure.Statistic(t.Name) == "" })
}

// judge says whether a run held its rate and, if not, why and whose fault that was.
func judge(r *result.Run) (a answer, limit result.Limit, why string) {
	rate := r.Load.Rate
	a.reached = r.Throughput.MessagesPerS
	if r.Load.Subscriptions > 0 {
		a.reached = min(a.reached, r.Throughput.ReceivedPerS/float64(r.Load.Subscriptions))
	}
	if rate == 0 {
		return a, "", ""
	}
	growth, missed := backlogGrowth(r), missedObjectives(r)
	a.overloaded = growth > 0 && a.reached < overloadedShare*rate
	switch {
	case r.Throttling != nil:
		return a, result.QuotaLimit, fmt.Sprintf("A quota throttled the clients for %.1f s.", r.Throttling.Seconds)
	case growth > 0:
		why = fmt.Sprintf("The backlog grew by %s messages a second.", units.FormatCount(int64(growth)))
	case r.Messages.Unsent > 0:
		why = fmt.Sprintf("%s messages were never sent.", units.FormatCount(r.Messages.Unsent))
	case len(missed) > 0:
		why = fmt.Sprintf("%s was %s.", missed[0].Name, missed[0].Got)
	case r.Verdict != result.Pass:
		limit = result.UnknownLimit
		if slices.ContainsFunc(r.Reasons, blamesGenerator) {
			limit = result.GeneratorLimit
		}
		return a, limit, "The run was inconclusive" + study.Why(r)
	default:
		a.held = true
		return a, "", ""
	}
	return a, limitOf(r, missed), why
}

func blamesGenerator(reason string) bool {
	return strings.Contains(strings.ToLower(reason), "the generator")
}

func limitOf(r *result.Run, missed []result.Threshold) result.Limit {
	// The generator is to blame where its own lag is most of a latency that matters.
	lagging := func(name string) bool { return 2*float64(figure.Lag(r, name)) > figure.Read(r, name).Value }
	u, tail := r.Usage, defaultObjective
	if r.Load.Subscriptions == 0 {
		tail = producersObjective
	}
	switch {
	case len(missed) > 0 && lagging(missed[0].Name), len(missed) == 0 && lagging(tail):
		return result.GeneratorLimit
	case u != nil && u.Busy != nil && u.Steal != nil && *u.Busy+*u.Steal > saturated:
		return result.MachineLimit
	case slices.ContainsFunc(r.Reasons, blamesGenerator):
		return result.GeneratorLimit
	case r.Verdict == result.Inconclusive && backlogGrowth(r) == 0:
		return result.UnknownLimit
	default:
		return result.TargetLimit
	}
}

// backlogGrowth is in messages a second, or zero if there is none to speak of. It
// compares the least backlog of the measured phase's last third with that of its
// first, since a stall makes a peak and only overload raises the floor.
func backlogGrowth(r *result.Run) float64 {
	const lateSample = 0.05
	phase := slices.DeleteFunc(slices.Clone(r.Timeline), func(i result.Interval) bool {
		return i.EndS < r.WarmupS || i.EndS > r.WarmupS+r.DurationS+lateSample
	})
	if len(phase) < 2 {
		return 0
	}
	least := func(intervals []result.Interval) int64 {
		var sizes []int64
		for _, i := range intervals {
			sizes = append(sizes, i.Waiting+i.LargestBacklog)
		}
		return slices.Min(sizes)
	}
	third := max(1, len(phase)/3)
	first, last := phase[:third], phase[len(phase)-third:]
	gained, seconds := float64(least(last)-least(first)), last[0].EndS-first[0].EndS
	if seconds <= 0 || gained <= max(fewMessages, growthShare*r.Load.Rate*seconds) {
		return 0
	}
	return gained / seconds
}
