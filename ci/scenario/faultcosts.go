package scenario

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
)

// historyRounding is how much earlier than it was a time may read in the history.
const historyRounding = time.Microsecond

// faultsOf lists each of the scenario's faults once, with the messages that the
// checker charged to it, and then whatever else the history holds, in order of time.
func faultsOf(records []chaos.Record, origin time.Time, checked []linearizability.Fault) []result.Fault {
	seconds := func(t time.Time) float64 {
		if t.IsZero() {
			return 0
		}
		return t.Sub(origin).Seconds()
	}
	var faults []result.Fault
	for _, r := range records {
		f := result.Fault{
			Cause: string(r.Fault.Do), Text: r.String(), StartS: seconds(r.Began), EndS: max(seconds(r.Began), seconds(r.Healed)),
			Scheduled: &result.Scheduled{Nodes: r.Nodes, Peers: r.Peers, LiftedS: seconds(r.Lifted), Bit: r.Bite.Confirmed, Evidence: r.Bite.Evidence},
		}
		if r.Err != nil {
			f.Scheduled.Error = r.Err.Error()
		}
		faults = append(faults, f)
	}

	steps := stepsOf(records)
	for _, span := range checked {
		if s := claimant(steps, records, span, origin.Add(span.Start)); s != nil {
			s.spans--
			faults[s.record].Lost += span.Lost
			faults[s.record].Repeated += span.Repeated
			continue
		}
		faults = append(faults, result.Fault{
			Cause: span.Cause.String(), Text: span.Text, StartS: span.Start.Seconds(), EndS: span.End.Seconds(), Lost: span.Lost, Repeated: span.Repeated,
		})
	}
	slices.SortStableFunc(faults, func(a, b result.Fault) int {
		return cmp.Compare(cmp.Or(a.StartS, math.Inf(1)), cmp.Or(b.StartS, math.Inf(1)))
	})
	return faults
}

// step is a moment at which a record put spans into the history. The generator
// records one for each client that it disturbs, and again when it undoes that.
type step struct {
	record int
	at     time.Time
	spans  int
}

func stepsOf(records []chaos.Record) (steps []*step) {
	for i, r := range records {
		switch f := r.Fault; {
		case r.Began.IsZero():
		case f.Do.Layer() != chaos.ClientLayer || f.Do == chaos.SlowConsumer:
			steps = append(steps, &step{i, r.Began, 1})
		case f.For > 0 && (f.Do == chaos.AddConsumer || f.Do == chaos.RemoveConsumer):
			steps = append(steps, &step{i, r.Began, f.Count}, &step{i, r.Lifted, f.Count})
		default:
			steps = append(steps, &step{i, r.Began, f.Count})
		}
	}
	return steps
}

// claimant is the latest step that can have made a span, or nil.
func claimant(steps []*step, records []chaos.Record, span linearizability.Fault, start time.Time) (latest *step) {
	for _, s := range steps {
		r := records[s.record]
		alike := span.Text == r.String()
		if r.Fault.Do.Layer() == chaos.ClientLayer {
			alike = span.Cause == r.Fault.Do.Cause() && !start.After(r.Healed)
		}
		if alike && s.spans > 0 && s.at.Sub(start) <= historyRounding && (latest == nil || s.at.After(latest.at)) {
			latest = s
		}
	}
	return latest
}
