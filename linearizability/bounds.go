package linearizability

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// bounds knows where each partition starts and ends, and so what may be absent from it.
type bounds struct {
	found                 *findings
	retention, compaction bool

	starts highWater
	// newest is the highest offset at which the log holds each key.
	newest map[partitionKey]int64
	ends   map[partitionID][]sighting
	// stable holds the last stable offset that was asked for. Once settled, it
	// holds only those that are stuck.
	stable map[partitionID]sighting
}

type partitionKey struct {
	partition partitionID
	key       uint32
}

// sighting is one answer about a partition's end.
type sighting struct {
	began, at time.Duration
	offset    int64
	process   uint32
	kind      history.Kind
}

func (s sighting) in(p partitionID) recorded {
	pos := history.Position{Topic: p.topic, Partition: p.partition, Offset: s.offset}
	return recorded{history.Event{Kind: s.kind, Began: s.began, At: s.at, Pos: pos}, s.process}
}

func newBounds(promise history.Promise, found *findings) *bounds {
	return &bounds{
		found: found, retention: promise.Retention, compaction: promise.Compaction,
		newest: map[partitionKey]int64{}, ends: map[partitionID][]sighting{}, stable: map[partitionID]sighting{},
	}
}

func (b *bounds) add(process uint32, e *history.Event) {
	p, s := partitionOf(e.Pos), sighting{e.Began, e.At, e.Pos.Offset, process, e.Kind}
	switch e.Kind {
	case history.StartOffset:
		b.starts.note(e.Pos)
	case history.EndOffset:
		b.ends[p] = append(b.ends[p], s)
	default:
		b.found.checking(HangingTransaction)
		if last, known := b.stable[p]; !known || s.at >= last.at {
			b.stable[p] = s
		}
	}
}

// keep notes a keyed message that the log holds.
func (b *bounds) keep(e *history.Event) {
	if b.compaction {
		key := partitionKey{partitionOf(e.Pos), e.Key}
		b.newest[key] = max(b.newest[key], e.Pos.Offset)
	}
}

// mayRemove reports whether retention or compaction may have taken the event's message.
func (b *bounds) mayRemove(e *history.Event) bool {
	return e.Pos.Offset != history.NoOffset && ((b.retention && b.starts.above(e.Pos)) ||
		(b.compaction && e.Key != 0 && b.newest[partitionKey{partitionOf(e.Pos), e.Key}] > e.Pos.Offset))
}

// holdsBack reports whether a hanging transaction hides a position from readers.
func (b *bounds) holdsBack(p history.Position) bool {
	stuck, hanging := b.stable[partitionOf(p)]
	return hanging && p.Offset >= stuck.offset
}

func (b *bounds) settle() {
	for _, p := range slices.SortedFunc(maps.Keys(b.ends), partitionID.compare) {
		slices.SortStableFunc(b.ends[p], func(x, y sighting) int { return cmp.Compare(x.at, y.at) })
		b.findRegressions(p, b.ends[p])
	}
	for _, p := range slices.SortedFunc(maps.Keys(b.stable), partitionID.compare) {
		stable, ends := b.stable[p], b.ends[p]
		// An end that was asked later may cover a transaction that began later.
		before := countBefore(ends, cmp.Or(stable.began, stable.at)+1, func(s sighting) time.Duration { return s.at })
		if before == 0 || ends[before-1].offset <= stable.offset {
			delete(b.stable, p)
			continue
		}
		end := ends[before-1]
		b.found.add(HangingTransaction, func() occurrence {
			return occurrence{events: []recorded{end.in(p), stable.in(p)}, text: b.found.say(
				"A transaction that is open at offset %d keeps readers of %v from its end at %d, after healing and after its timeout.",
				stable.offset, p, end.offset)}
		})
	}
}

func (b *bounds) findRegressions(p partitionID, ends []sighting) {
	// highest[i] is the highest of the first i+1 answers.
	highest := slices.Clone(ends)
	for i := 1; i < len(highest); i++ {
		if highest[i].offset < highest[i-1].offset {
			highest[i] = highest[i-1]
		}
	}
	for _, end := range ends {
		before := countBefore(ends, end.began, func(s sighting) time.Duration { return s.at })
		if before == 0 {
			continue
		}
		b.found.checking(EndRegression)
		if earlier := highest[before-1]; earlier.offset > end.offset {
			b.found.addWhen(EndRegression, exposure{earlier.began, end.began, end.at}, func() occurrence {
				return occurrence{events: []recorded{earlier.in(p), end.in(p)},
					text: b.found.say("The end of %v went back from offset %d to %d.", p, earlier.offset, end.offset)}
			})
		}
	}
}

// countBefore counts the items, which are in order of time, whose time is before t.
func countBefore[T any](items []T, t time.Duration, timeOf func(T) time.Duration) int {
	n, _ := slices.BinarySearchFunc(items, t, func(item T, t time.Duration) int { return cmp.Compare(timeOf(item), t) })
	return n
}
