package loadgen

import (
	"sync/atomic"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// view is how far a subscription, or the read-back, has got.
type view struct {
	id         history.View
	partitions int
	// covers tells, by topic, whether the view reads it.
	covers []bool
	// next holds, for each partition of each topic, the offset before which all
	// is done with: read or, by a group, committed.
	next []atomic.Int64
	// exists is nil unless the log is shared, when its topics may differ in partitions. It is indexed like next.
	exists  []bool
	reads   atomic.Int64
	lastErr atomic.Pointer[error]
}

// newView covers every topic if it is given none.
func newView(id history.View, w *Workload, topics []int32) *view {
	all := w.Destinations()
	v := &view{id: id, partitions: w.Partitions, covers: make([]bool, all), next: make([]atomic.Int64, all*w.Partitions)}
	for topic := range v.covers {
		v.covers[topic] = len(topics) == 0
	}
	for _, topic := range topics {
		v.covers[topic] = true
	}
	return v
}

// beginAt takes every partition that there is.
func (v *view) beginAt(starts []history.Position) {
	v.exists = make([]bool, len(v.next))
	for _, p := range starts {
		if i := v.index(p); i >= 0 {
			v.exists[i] = true
			v.next[i].Store(p.Offset)
		}
	}
}

// index returns -1 for a partition that the view does not have.
func (v *view) index(p history.Position) int {
	if p.Topic < 0 || int(p.Topic) >= len(v.covers) || !v.covers[p.Topic] || p.Partition < 0 || int(p.Partition) >= v.partitions {
		return -1
	}
	return int(p.Topic)*v.partitions + int(p.Partition)
}

func (v *view) positions() []history.Position {
	positions := make([]history.Position, len(v.next))
	for i := range positions {
		positions[i] = history.Position{Topic: int32(i / v.partitions), Partition: int32(i % v.partitions), Offset: v.next[i].Load()}
	}
	return positions
}

func (v *view) reached(ends []history.Position) bool {
	for _, end := range ends {
		if i := v.index(end); i >= 0 && v.next[i].Load() < end.Offset {
			return false
		}
	}
	return true
}

// advance notes a commit, of which news may come out of order.
func (v *view) advance(to history.Position) {
	if i := v.index(to); i >= 0 {
		raise(&v.next[i], to.Offset)
	}
}

// raise reports whether to was the higher.
func raise(n *atomic.Int64, to int64) bool {
	for {
		if from := n.Load(); from >= to {
			return false
		} else if n.CompareAndSwap(from, to) {
			return true
		}
	}
}

func partitionOf(p history.Position) history.Position {
	return history.Position{Topic: p.Topic, Partition: p.Partition}
}
