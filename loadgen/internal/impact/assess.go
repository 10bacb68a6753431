package impact

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	// calm is how long messages must arrive in time for the load to have recovered.
	calm = time.Second
	// baselineSeconds before the first fault say what is usual.
	baselineSeconds = 9
	// A message is late if it takes more than lateFactor times the usual worst, plus lateMargin.
	lateFactor, lateMargin = 2, 10 * time.Millisecond
	// maxPartitions are listed for each fault.
	maxPartitions = 16
)

// Span is a fault, from when it began until it was healed.
type Span struct{ From, To time.Duration }

// assessment is a finished trace, and what is the same for all its faults.
type assessment struct {
	*Trace
	loadEnd  time.Duration
	faults   []Span
	gaps     []gap
	shortest time.Duration
	// late is zero without a baseline.
	late [legs]time.Duration
}

// Assess returns the cost of each fault, or nil for one that came after the load or the trace.
// The recorders must have finished.
func (t *Trace) Assess(faults []Span, loadEnd time.Duration) []*result.Cost {
	if len(faults) == 0 {
		return nil
	}
	for _, r := range t.recorders {
		r.flush(publish)
		r.flush(endToEnd)
	}
	a := assessment{Trace: t, loadEnd: min(loadEnd, t.shape.Longest), faults: faults}
	a.gaps, a.shortest = t.allGaps(a.loadEnd)
	a.late = a.lateness(slices.MinFunc(faults, func(a, b Span) int { return cmp.Compare(a.From, b.From) }).From)

	costs := make([]*result.Cost, len(faults))
	for i, f := range faults {
		// Where the load outlasted the trace, so may the fault's effects.
		if c := a.cost(f); f.From < a.loadEnd && (loadEnd == a.loadEnd || c.Recovery != result.NotRecovered && f.To < a.loadEnd) {
			costs[i] = c
		}
	}
	// felt is until when a fault was in force or its effects lasted.
	felt := func(i int) time.Duration {
		return max(faults[i].To, faults[i].From+time.Duration(costs[i].RecoveryUS)*time.Microsecond)
	}
	for i := range faults {
		for j := range i {
			if costs[i] != nil && costs[j] != nil && faults[i].From <= felt(j) && faults[j].From <= felt(i) {
				costs[i].Shared, costs[j].Shared = true, true
			}
		}
	}
	for i, c := range costs {
		// Past its own span a fault is only known to have lasted as long as that.
		if c != nil && c.Recovery != result.Recovered {
			c.RecoveryUS = min(c.RecoveryUS, int64(math.Round((c.UntilS-faults[i].From.Seconds())*1e6)))
		}
	}
	return costs
}

func (a *assessment) startOf(slot int) time.Duration { return time.Duration(slot) * a.width }

// slotAt is the first slot that starts at or after t.
func (a *assessment) slotAt(t time.Duration) int {
	return int(min((max(t, 0)+a.width-1)/a.width, time.Duration(len(a.slots))))
}

func (a *assessment) worst(slot, leg int) time.Duration {
	return time.Duration(a.slots[slot].worstUS[leg].Load()) * time.Microsecond
}

// lateness takes the median of each second's worst latency, so that neither a
// cold start nor one hiccup sets the standard.
func (a *assessment) lateness(firstFault time.Duration) (late [legs]time.Duration) {
	if a.shape.Scheduled == nil || a.shape.Uneven {
		return late
	}
	firstFault = min(firstFault, a.loadEnd)
	for leg := range legs {
		var worsts []time.Duration
		for to := firstFault; to > max(0, firstFault-baselineSeconds*time.Second); to -= time.Second {
			worst, seen := time.Duration(0), false
			for i := a.slotAt(to - time.Second); i < a.slotAt(to); i++ {
				// What the fault caught in flight is not usual.
				if w := a.worst(i, leg); a.slots[i].arrived[leg].Load() > 0 && a.startOf(i+1)+w <= firstFault {
					worst, seen = max(worst, w), true
				}
			}
			if seen && (to >= time.Second || worsts == nil) {
				worsts = append(worsts, worst)
			}
		}
		if worsts == nil && leg == endToEnd && a.shape.ProducersOnly {
			// Nobody consumes, so publishing alone decides.
			late[leg] = late[publish]
			break
		}
		if worsts == nil {
			return [legs]time.Duration{}
		}
		slices.Sort(worsts)
		late[leg] = lateFactor*worsts[(len(worsts)-1)/2] + lateMargin
	}
	return late
}

func (a *assessment) scheduled(slot int) int64 {
	return a.shape.Scheduled(min(a.startOf(slot+1), a.loadEnd)) - a.shape.Scheduled(min(a.startOf(slot), a.loadEnd))
}

// trouble reports whether any of a slot's messages was late or never arrived,
// and when the last of them did.
func (a *assessment) trouble(slot int) (until time.Duration, troubled bool) {
	acked, delivered := int64(a.slots[slot].arrived[publish].Load()), int64(a.slots[slot].arrived[endToEnd].Load())
	if acked < a.scheduled(slot) || delivered < acked*int64(a.shape.Deliveries) {
		until, troubled = a.startOf(slot+1), true
	}
	for leg := range legs {
		if worst := a.worst(slot, leg); worst > a.late[leg] {
			until, troubled = max(until, a.startOf(slot)+worst), true
		}
	}
	return until, troubled
}

// cost leaves in RecoveryUS when the last late message arrived, recovered or not.
func (a *assessment) cost(f Span) *result.Cost {
	// What comes after the next fault's start, or was in flight then, is that one's doing.
	next, horizon, unrecovered := a.loadEnd, a.loadEnd, result.NotRecovered
	for _, other := range a.faults {
		if other.From > f.To && other.From < next {
			next, unrecovered = other.From, result.Overtaken
			horizon = max(f.To, next-a.inFlight())
		}
	}
	c := &result.Cost{
		Recovery: result.NoBaseline, ShortestGapUS: a.shortest.Microseconds(), ResolutionUS: a.width.Microseconds(),
		LatePublishUS: a.late[publish].Microseconds(), LateEndToEndUS: a.late[endToEnd].Microseconds(),
	}
	until := min(f.To+calm, horizon)
	if a.late[publish] > 0 {
		calmFrom, lastLate := a.findCalm(f, horizon)
		c.RecoveryUS = (lastLate - f.From).Microseconds()
		switch until = horizon; {
		case calmFrom+calm <= horizon:
			c.Recovery, until = result.Recovered, min(max(calmFrom, f.To), horizon)
		case f.From+calm > a.loadEnd && unrecovered == result.NotRecovered:
			c.Recovery = result.TooLate
		default:
			c.Recovery = unrecovered
		}
	}
	c.UntilS = until.Seconds()
	a.addLatencies(c, f.From, until)
	a.addGaps(c, f.From, until)
	return c
}

// findCalm looks for a calm second after the fault was healed or, if there is no
// room for that, just before the horizon.
func (a *assessment) findCalm(f Span, horizon time.Duration) (calmFrom, lastLate time.Duration) {
	calmFrom, lastLate = max(f.From, min(f.To, horizon-calm)), f.From
	for i := a.slotAt(f.From - a.inFlight()); i < a.slotAt(min(calmFrom+calm, horizon)); i++ {
		if until, troubled := a.trouble(i); troubled {
			calmFrom, lastLate = max(calmFrom, a.startOf(i+1)), max(lastLate, until)
		}
	}
	return calmFrom, lastLate
}

// inFlight is how long before a fault a message that it catches may have been due.
func (a *assessment) inFlight() time.Duration {
	return max(a.late[publish], a.late[endToEnd]) + a.width
}

func (a *assessment) addLatencies(c *result.Cost, from, until time.Duration) {
	worst := [legs]*int64{&c.WorstPublishUS, &c.WorstEndToEndUS}
	for i := a.slotAt(from - a.inFlight()); i < a.slotAt(until); i++ {
		for leg := range legs {
			if w := a.worst(i, leg); a.startOf(i)+w >= from {
				*worst[leg] = max(*worst[leg], w.Microseconds())
			}
		}
	}
	for i := a.slotAt(from - a.inFlight()); i < a.slotAt(until) && a.shape.Scheduled != nil; i++ {
		c.Unacknowledged += max(0, a.scheduled(i)-int64(a.slots[i].arrived[publish].Load()))
	}
}

// addGaps counts a gap to its end, but not from before the fault.
func (a *assessment) addGaps(c *result.Cost, from, until time.Duration) {
	// As the load ends, healthy partitions fall silent too.
	until = min(until, a.loadEnd-a.late[publish])
	longest := map[int]result.Gap{}
	for _, g := range a.gaps {
		g.from = max(g.from, from)
		if length := g.to - g.from; g.from <= until && length >= a.shortest && length.Microseconds() > longest[int(g.stream)].US {
			longest[int(g.stream)] = result.Gap{StartS: g.from.Seconds(), US: length.Microseconds(), Open: g.open}
		}
	}
	for i, g := range longest {
		if i == len(a.streams)-1 {
			c.NoWrites = g
			continue
		}
		c.Partitions = append(c.Partitions, result.PartitionGap{Topic: i / a.shape.Partitions, Partition: i % a.shape.Partitions, Gap: g})
		if c.LatePublishUS > 0 && g.US > c.LatePublishUS {
			c.Stalled++
		}
	}
	slices.SortFunc(c.Partitions, func(a, b result.PartitionGap) int {
		return cmp.Or(cmp.Compare(b.US, a.US), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	c.PartitionsOmitted = max(0, len(c.Partitions)-maxPartitions)
	c.Partitions = slices.Clone(c.Partitions[:len(c.Partitions)-c.PartitionsOmitted])
}
