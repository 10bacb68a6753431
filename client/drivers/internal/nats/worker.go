package nats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
)

var (
	ack        = []byte("+ACK")
	nak        = []byte("-NAK")
	inProgress = []byte("+WPI")
)

// worker is one of the competing consumers of a subscription.
type worker struct {
	conn         *nats.Conn
	js           jetstream.JetStream
	queue        client.Queue
	subscription string
	sources      []*source
	arrivals     *mailbox[arrival]
	batch        []arrival
	timer        *time.Timer
	stop         context.CancelFunc
	running      sync.WaitGroup

	// mu is shared with the goroutine that tells the server of work in progress.
	mu     sync.Mutex
	serial uint64
	held   map[uint64]task
	// ready are the receipts that Receive has yet to hand out.
	ready []uint64
}

type source struct {
	*puller
	destination int32
	held        int
}

type task struct {
	from       *source
	message    *nats.Msg
	deliveries int
	arrived    time.Time
}

func newWorker(d *driver, conn *nats.Conn, s client.Subscription) (*worker, error) {
	if !slices.Contains(d.spec.Subscriptions, s.Name) {
		return nil, fmt.Errorf("there is no subscription %q", s.Name)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	w := &worker{conn: conn, js: js, queue: d.spec.Queue, subscription: s.Name, arrivals: newMailbox[arrival](), timer: time.NewTimer(0), held: map[uint64]task{}}
	for i, from := range s.From {
		p, err := newPuller(conn, d.spec.Destinations[from.Topic], s.Name, func(m *nats.Msg) { w.arrivals.put(arrival{i, m}) })
		if err != nil {
			return nil, err
		}
		w.sources = append(w.sources, &source{puller: p, destination: from.Topic})
	}
	ctx, stop := context.WithCancel(context.Background())
	if w.stop = stop; !w.queue.AutoAck {
		w.running.Go(func() { w.keepAlive(ctx) })
	}
	return w, nil
}

// keepAlive keeps the server from giving to others what a living worker holds.
func (w *worker) keepAlive(ctx context.Context) {
	every := w.queue.AckWait / 4
	for tick := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		w.mu.Lock()
		w.absorb()
		for _, t := range w.held {
			if time.Since(t.arrived) > every {
				// If this is lost, the message comes again.
				_ = w.conn.Publish(t.message.Reply, inProgress)
			}
		}
		w.mu.Unlock()
	}
}

func (w *worker) absorb() {
	now := time.Now()
	w.batch = w.arrivals.take(w.batch)
	for _, a := range w.batch {
		from := w.sources[a.source]
		if receipt, status := from.note(a.message, now); status == "" {
			w.serial++
			from.held++
			w.held[w.serial], w.ready = task{from, a.message, int(receipt.deliveries), now}, append(w.ready, w.serial)
		}
	}
}

func (w *worker) topUp() {
	w.absorb()
	share, now := max(1, w.queue.Prefetch/len(w.sources)), time.Now()
	for _, s := range w.sources {
		s.topUp(share-s.held, share/2, now)
	}
}

func (w *worker) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for {
		if n, err := w.take(ctx, into); n > 0 || err != nil {
			return n, err
		}
		if err := await(ctx, w.arrivals.filled, w.timer); err != nil {
			return 0, err
		}
	}
}

func (w *worker) take(ctx context.Context, into []client.Delivery) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.topUp(); n < len(into) && len(w.ready) > 0; w.ready = w.ready[1:] {
		receipt := w.ready[0]
		t := w.held[receipt]
		// Its last holder crashed, and could not make it a dead letter.
		if limit := w.queue.MaxDeliveries; limit > 0 && t.deliveries > limit {
			if n > 0 {
				break
			} else if err := w.bury(ctx, t); err != nil {
				return 0, err
			}
			w.release(receipt)
			continue
		}
		into[n] = decode(t.message.Header, t.message.Data, t.from.destination)
		into[n].Receipt, into[n].Redeliveries = receipt, int32(t.deliveries-1)
		if n++; w.queue.AutoAck {
			w.release(receipt)
		}
	}
	return n, nil
}

func (w *worker) release(receipt uint64) {
	w.held[receipt].from.held--
	delete(w.held, receipt)
}

// bury acknowledges a message only once its dead letter is stored.
func (w *worker) bury(ctx context.Context, t task) error {
	letter := &nats.Msg{Subject: fmt.Sprintf("%s.%d", deadLettersOf(w.subscription), t.from.destination), Header: withoutOrders(t.message.Header), Data: t.message.Data}
	if err := persist(ctx, func(ctx context.Context) error {
		_, err := w.js.PublishMsg(ctx, letter)
		return err
	}); err != nil {
		return fmt.Errorf("storing a dead letter: %w", err)
	}
	return w.conn.Publish(t.message.Reply, ack)
}

func (w *worker) Ack(_ context.Context, receipts []uint64) error {
	return w.settle(receipts, func(t task) error { return w.conn.Publish(t.message.Reply, ack) })
}

func (w *worker) Nack(ctx context.Context, receipts []uint64) error {
	return w.settle(receipts, func(t task) error {
		if limit := w.queue.MaxDeliveries; limit > 0 && t.deliveries >= limit {
			return w.bury(ctx, t)
		}
		return w.conn.Publish(t.message.Reply, nak)
	})
}

// settle lets go of a message even if the server could not be told, which then delivers it again.
func (w *worker) settle(receipts []uint64, tell func(task) error) (err error) {
	if w.queue.AutoAck {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, receipt := range receipts {
		t, held := w.held[receipt]
		if !held {
			err = errors.New("a receipt was settled twice, or never given")
			continue
		}
		if failure := tell(t); failure != nil {
			err = failure
		}
		w.release(receipt)
	}
	return err
}

func (w *worker) Abandon() {
	w.stop()
	w.conn.Close()
	w.running.Wait()
}

func (w *worker) Close() {
	defer w.Abandon()
	if !w.conn.IsConnected() {
		return
	}
	// Whatever fails here, the messages come again once their time is up.
	deadline := time.Now().Add(requestTimeout)
	for _, s := range w.sources {
		for _ = s.subscription.Drain(); s.subscription.IsValid() && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
	}
	w.mu.Lock()
	w.absorb()
	receipts := slices.Sorted(maps.Keys(w.held))
	w.mu.Unlock()
	_ = w.settle(receipts, func(t task) error { return w.conn.Publish(t.message.Reply, nak) })
	_ = w.conn.FlushTimeout(requestTimeout)
}
