package redis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// look is how long a worker waits for a new message, before it looks for abandoned ones again.
	look = 100 * time.Millisecond
	// renewalsPerWait leaves room for one renewal to fail.
	renewalsPerWait = 3
	farewell        = 5 * time.Second
)

// source is one worker's end of one queue. Its take runs beside the rest.
type source interface {
	// take waits briefly for at most n messages. Fresh says that the link is new.
	take(ctx context.Context, l *link, n int, fresh bool) ([]client.Delivery, []handle, error)
	ack(context.Context, *link, []handle) error
	nack(context.Context, *link, []handle) error
	// renew keeps others from claiming these.
	renew(context.Context, *link, []handle) error
	// leave hands back all that the server says the worker holds.
	leave(context.Context, *link) error
	// disown is told of messages that could not be settled, which must come again.
	disown()
}

// handle is how the server knows a delivery: an entry's id, or an element and the list that holds it.
type handle struct{ name, hand string }

// worker consumes queues, and holds no more than its prefetch of them all.
type worker struct {
	*inbox
	queue   client.Queue
	sources []source
	// lines has one for each source, on which whoever has the turn settles and renews.
	lines []*line
	turn  chan struct{}
	left  atomic.Bool

	// room has an element for each message that is held or asked for.
	room chan struct{}
	// taking has an element for each take that is under way, and room for one from every source.
	taking chan struct{}

	mu       sync.Mutex
	held     map[uint64]holding
	receipts uint64
}

type holding struct {
	source int
	handle
}

func (d *driver) newWorker(subscription string, from []history.Position) *worker {
	w := &worker{
		inbox: newInbox(d.Queue.Prefetch), queue: d.Queue, held: map[uint64]holding{},
		turn: make(chan struct{}, 1), room: make(chan struct{}, d.Queue.Prefetch), taking: make(chan struct{}, len(from)),
	}
	for _, p := range from {
		w.sources, w.lines = append(w.sources, d.newSource(p, subscription)), append(w.lines, d.topology.line(d.shardOf(p)))
	}
	for i, p := range from {
		w.keepFetching(d.topology.line(d.shardOf(p)), func(l *link, fresh bool) error { return w.fetch(l, fresh, i, p) })
	}
	if !w.queue.AutoAck {
		w.fetching.Go(w.keepRenewing)
	}
	return w
}

func (d *driver) newSource(p history.Position, subscription string) source {
	if d.structure == list {
		return newListSource(d.key(p), subscription, d.Queue)
	}
	return newGroupSource(d, d.key(p), subscription)
}

// fetch asks for no more than half its share: it keeps that room while it waits, and
// the other half is acknowledged meanwhile.
func (w *worker) fetch(l *link, fresh bool, source int, at history.Position) error {
	select {
	case w.room <- struct{}{}:
	case <-w.life.Done():
		return nil
	}
	n := 1
	for share := min(cap(w.room)/len(w.sources)/2, maxPipeline); n < share && w.tryRoom(); {
		n++
	}
	select {
	case w.taking <- struct{}{}:
	case <-w.life.Done():
		w.free(n)
		return nil
	}
	batch, handles, err := w.sources[source].take(w.life, l, n, fresh)
	<-w.taking
	w.free(n - len(batch))
	w.mu.Lock()
	for i := range batch {
		w.receipts++
		if batch[i].At, batch[i].Receipt = at, w.receipts; !w.queue.AutoAck {
			w.held[w.receipts] = holding{source, handles[i]}
		}
	}
	w.mu.Unlock()
	w.put(batch)
	return err
}

func (w *worker) tryRoom() bool {
	select {
	case w.room <- struct{}{}:
		return true
	default:
		return false
	}
}

func (w *worker) free(n int) {
	for range n {
		<-w.room
	}
}

func (w *worker) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	n, err := w.inbox.Receive(ctx, into)
	if w.queue.AutoAck {
		w.free(n)
	}
	return n, err
}

func (w *worker) Ack(ctx context.Context, receipts []uint64) error {
	if w.queue.AutoAck {
		return nil
	}
	return w.settle(ctx, receipts, source.ack)
}

func (w *worker) Nack(ctx context.Context, receipts []uint64) error {
	if w.queue.AutoAck {
		return unsupported.Errorf("a nack of a message that was acknowledged automatically")
	}
	return w.settle(ctx, receipts, source.nack)
}

type action func(source, context.Context, *link, []handle) error

// settle lets go of the messages even if it fails, so that they come again.
func (w *worker) settle(ctx context.Context, receipts []uint64, act action) (err error) {
	handles, found := make([][]handle, len(w.sources)), 0
	w.mu.Lock()
	for _, receipt := range receipts {
		if h, held := w.held[receipt]; held {
			handles[h.source], found = append(handles[h.source], h.handle), found+1
			delete(w.held, receipt)
		} else {
			err = fmt.Errorf("no delivery that is held has the receipt %d", receipt)
		}
	}
	w.mu.Unlock()
	defer w.free(found)
	// A renewal that is under way would take back what is handed back before it.
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
	}
	for i, s := range w.sources {
		if len(handles[i]) == 0 {
			continue
		}
		failure := ctx.Err()
		if w.left.Load() {
			failure = errClosed
		} else if failure == nil {
			failure = w.lines[i].insist(ctx, func(l *link) error { return act(s, ctx, l, handles[i]) })
		}
		if failure != nil {
			s.disown()
			err = errors.Join(err, failure)
		}
	}
	return err
}

// keepRenewing makes AckWait the time that a dead worker keeps its messages, however slow a live one is.
func (w *worker) keepRenewing() {
	for retry.Pause(w.life, w.queue.AckWait/renewalsPerWait) {
		select {
		case w.turn <- struct{}{}:
		case <-w.life.Done():
			return
		}
		handles := make([][]handle, len(w.sources))
		w.mu.Lock()
		for _, h := range w.held {
			handles[h.source] = append(handles[h.source], h.handle)
		}
		w.mu.Unlock()
		for i, s := range w.sources {
			if len(handles[i]) > 0 {
				// At worst the messages are delivered again.
				_ = w.lines[i].do(w.life, func(l *link) error { return s.renew(w.life, l, handles[i]) })
			}
		}
		<-w.turn
	}
}

func (w *worker) Abandon() { w.end(false) }
func (w *worker) Close()   { w.end(!w.queue.AutoAck) }

// finishTaking lets the takes that are under way end, and no other begin. One that was merely
// cut off could still be waiting in the server, and would take what is handed back.
func (w *worker) finishTaking() {
	late := time.After(farewell)
	for range cap(w.taking) {
		select {
		case w.taking <- struct{}{}:
		case <-late:
			return
		}
	}
}

func (w *worker) end(handBack bool) {
	if w.left.Swap(true) {
		return
	}
	if handBack {
		w.finishTaking()
	}
	w.inbox.Close()
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	for i, s := range w.sources {
		if handBack {
			// What is not handed back now is claimed after AckWait.
			_ = w.lines[i].do(ctx, func(l *link) error { return s.leave(ctx, l) })
		}
		w.lines[i].close()
	}
}
