package linearizability

import (
	"cmp"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// table is a map that remembers its last hit. Events come in runs about one
// partition or producer, so that spares most lookups. The zero value is empty.
type table[K comparable, V any] struct {
	rows    map[K]*V
	lastKey K
	last    *V
}

// find returns nil for a key that was never added.
func (t *table[K, V]) find(key K) *V {
	if t.last == nil || key != t.lastKey {
		t.lastKey, t.last = key, t.rows[key]
	}
	return t.last
}

// at returns the key's value, which is zero if it is fresh.
func (t *table[K, V]) at(key K) (value *V, fresh bool) {
	if t.find(key) != nil {
		return t.last, false
	}
	if t.rows == nil {
		t.rows = map[K]*V{}
	}
	t.last = new(V)
	t.rows[key] = t.last
	return t.last, true
}

func (t *table[K, V]) remove(key K) {
	delete(t.rows, key)
	t.last = nil
}

type partitionID struct{ topic, partition int32 }

func partitionOf(p history.Position) partitionID { return partitionID{p.Topic, p.Partition} }

func (p partitionID) compare(q partitionID) int {
	return cmp.Or(cmp.Compare(p.topic, q.topic), cmp.Compare(p.partition, q.partition))
}

// viewPartition holds the view in 32 bits, since a key without padding hashes faster.
type viewPartition struct {
	partition partitionID
	view      uint32
}

func viewPartitionOf(e *history.Event) viewPartition {
	return viewPartition{partitionOf(e.Pos), uint32(e.View)}
}

func (p viewPartition) compare(q viewPartition) int {
	return cmp.Or(cmp.Compare(p.view, q.view), p.partition.compare(q.partition))
}

// highWater holds the highest offset noted in each partition.
type highWater struct{ offsets table[partitionID, int64] }

func (h *highWater) note(p history.Position) {
	if highest, fresh := h.offsets.at(partitionOf(p)); fresh || p.Offset > *highest {
		*highest = p.Offset
	}
}

// above reports whether a higher offset than p's was noted in its partition.
func (h *highWater) above(p history.Position) bool {
	highest := h.offsets.find(partitionOf(p))
	return highest != nil && p.Offset != history.NoOffset && *highest > p.Offset
}

// reached is above, or equal.
func (h *highWater) reached(p history.Position) bool {
	highest := h.offsets.find(partitionOf(p))
	return highest != nil && p.Offset != history.NoOffset && *highest >= p.Offset
}
