package linearizability

import (
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// seeks knows which offsets consumers jumped over on purpose. A seek back jumps over none.
type seeks struct {
	// reach is, for each process, the offset after the highest that it has read.
	reach table[uint32, table[viewPartition, int64]]
	// leaps are in order, and apart.
	leaps table[viewPartition, []leap]
}

// leap passes over the offsets from from, up to but not including to.
type leap struct{ from, to int64 }

func (s *seeks) read(process uint32, e *history.Event) {
	partitions, _ := s.reach.at(process)
	next, _ := partitions.at(viewPartitionOf(e))
	*next = max(*next, e.Pos.Offset+1)
}

func (s *seeks) hasRead(process uint32) bool { return s.reach.find(process) != nil }

func (s *seeks) seek(process uint32, e *history.Event) {
	l := leap{to: e.Pos.Offset}
	if partitions := s.reach.find(process); partitions != nil {
		if next := partitions.find(viewPartitionOf(e)); next != nil {
			l.from = *next
		}
	}
	if l.from >= l.to {
		return
	}
	leaps, _ := s.leaps.at(viewPartitionOf(e))
	first := endingAfter(*leaps, l.from)
	last := first
	for ; last < len(*leaps) && (*leaps)[last].from < l.to; last++ {
		l = leap{min(l.from, (*leaps)[last].from), max(l.to, (*leaps)[last].to)}
	}
	*leaps = slices.Replace(*leaps, first, last, l)
}

func (s *seeks) passedOver(v history.View, p history.Position) bool {
	leaps := s.leaps.find(viewPartition{partitionOf(p), uint32(v)})
	if leaps == nil {
		return false
	}
	i := endingAfter(*leaps, p.Offset)
	return i < len(*leaps) && (*leaps)[i].from <= p.Offset
}

// endingAfter finds the first leap that ends after an offset.
func endingAfter(leaps []leap, offset int64) int {
	i, _ := slices.BinarySearchFunc(leaps, offset, func(l leap, offset int64) int {
		if l.to <= offset {
			return -1
		}
		return 1
	})
	return i
}
