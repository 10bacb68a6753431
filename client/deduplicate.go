package client

import (
	"context"
	"sync"
)

// Deduplicator remembers the ids of the messages most recently processed: exactly
// the last capacity distinct ones, in the order that they were first processed.
// A repeat from further back is processed again.
//
// It remembers in memory only. Consumers that share one are covered when a
// partition moves between them; to be covered over a restart, store the ids with
// the results, and Remember them at the start.
type Deduplicator[ID comparable] struct {
	mu   sync.Mutex
	seen map[ID]struct{}
	// order is a ring once it is full, with its oldest id at oldest.
	order            []ID
	oldest, capacity int
	// busy holds the ids being processed, and a channel if anyone waits for one.
	busy map[ID]chan struct{}
}

// NewDeduplicator panics unless capacity is positive.
func NewDeduplicator[ID comparable](capacity int) *Deduplicator[ID] {
	if capacity <= 0 {
		panic("client: a Deduplicator needs a positive capacity")
	}
	return &Deduplicator[ID]{seen: map[ID]struct{}{}, busy: map[ID]chan struct{}{}, capacity: capacity}
}

// Do calls process unless id is remembered, and remembers it if that succeeds.
// While another goroutine processes the same id, it waits for the result.
func (d *Deduplicator[ID]) Do(ctx context.Context, id ID, process func() error) error {
	for {
		mine, released := d.claim(id)
		if mine {
			break
		}
		if released == nil {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	processed := false
	defer func() { d.release(id, processed) }()
	err := process()
	processed = err == nil
	return err
}

// claim returns neither result for an id that is remembered.
func (d *Deduplicator[ID]) claim(id ID) (mine bool, released <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, seen := d.seen[id]; seen {
		return false, nil
	}
	waiters, busy := d.busy[id]
	if busy && waiters == nil {
		waiters = make(chan struct{})
	}
	d.busy[id] = waiters
	return !busy, waiters
}

func (d *Deduplicator[ID]) release(id ID, processed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if processed {
		d.remember(id)
	}
	if waiters := d.busy[id]; waiters != nil {
		close(waiters)
	}
	delete(d.busy, id)
}

// Remember counts id as processed.
func (d *Deduplicator[ID]) Remember(id ID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remember(id)
}

func (d *Deduplicator[ID]) remember(id ID) {
	if _, seen := d.seen[id]; seen {
		return
	}
	if len(d.order) < d.capacity {
		d.order = append(d.order, id)
	} else {
		delete(d.seen, d.order[d.oldest])
		d.order[d.oldest], d.oldest = id, (d.oldest+1)%d.capacity
	}
	d.seen[id] = struct{}{}
}
