package client

import (
	"context"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// batch is what one Receive gave, with what it takes to commit it or to read it again.
type batch struct {
	messages []Delivery
	receipts []uint64
	// first and next hold each partition's first offset, and the one after its last.
	first, next []history.Position
	// index finds a partition in them, by its position at offset 0.
	index map[history.Position]int
}

func newBatch() *batch { return &batch{index: map[history.Position]int{}} }

// fill drops the markers from deliveries, though their offsets are committed too.
func (b *batch) fill(deliveries []Delivery) {
	b.messages, b.receipts, b.first, b.next = deliveries[:0], b.receipts[:0], b.first[:0], b.next[:0]
	clear(b.index)
	current := -1
	for i := range deliveries {
		d := &deliveries[i]
		if current < 0 || b.next[current].Topic != d.At.Topic || b.next[current].Partition != d.At.Partition {
			current = b.find(d.At)
		}
		b.next[current].Offset = d.At.Offset + 1
		if !d.Marker {
			b.receipts = append(b.receipts, d.Receipt)
			b.messages = append(b.messages, *d)
		}
	}
}

func (b *batch) find(at history.Position) int {
	partition := history.Position{Topic: at.Topic, Partition: at.Partition}
	i, known := b.index[partition]
	if !known {
		i = len(b.first)
		b.index[partition] = i
		b.first, b.next = append(b.first, at), append(b.next, at)
	}
	return i
}

func (b *batch) process(ctx context.Context, handle Handler) error {
	if len(b.messages) == 0 {
		return nil
	}
	return handle(ctx, b.messages)
}
