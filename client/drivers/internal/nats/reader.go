package nats

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// readAhead is how many messages of each stream a reader asks for.
const readAhead = 1024

// reader reads streams in order, each through a consumer that is not replicated
// and takes no acknowledgements. After a gap or a silence it makes a new one.
type reader struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	cursors  []*cursor
	arrivals *mailbox[arrival]
	batch    []arrival
	ready    []client.Delivery
	timer    *time.Timer
}

type cursor struct {
	stream string
	next   history.Position
	// puller is nil while there is no consumer, and delivered counts that consumer's messages.
	puller    *puller
	delivered uint64
	// patience for making one grows, since it may be put on a server that has died, or the servers may be slow.
	patience time.Duration
}

func newReader(ctx context.Context, conn *nats.Conn, streams []string, from []history.Position) (*reader, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	r := &reader{conn: conn, js: js, arrivals: newMailbox[arrival](), timer: time.NewTimer(0)}
	for i, p := range from {
		r.cursors = append(r.cursors, &cursor{stream: streams[p.Topic], next: p})
		if err := persist(ctx, func(ctx context.Context) error { return r.attach(ctx, i) }); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *reader) attach(ctx context.Context, source int) error {
	c := r.cursors[source]
	c.patience = min(c.patience+time.Second/2, requestTimeout)
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	name := "reader-" + rand.Text()[:10]
	_, err := r.js.CreateConsumer(ctx, c.stream, jetstream.ConsumerConfig{
		Name: name, AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: patience,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(max(0, c.next.Offset)) + 1,
	})
	if err == nil {
		c.delivered, c.patience = 0, 0
		c.puller, err = newPuller(r.conn, c.stream, name, func(m *nats.Msg) { r.arrivals.put(arrival{source, m}) })
	}
	if err != nil {
		return fmt.Errorf("making a consumer of the stream %s: %w", c.stream, err)
	}
	return nil
}

func (c *cursor) detach() {
	// It fails only on a closed connection. The server forgets the consumer by itself.
	_ = c.puller.subscription.Unsubscribe()
	c.puller = nil
}

func (r *reader) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for {
		now := time.Now()
		r.batch = r.arrivals.take(r.batch)
		for _, a := range r.batch {
			r.accept(r.cursors[a.source], a.message, now)
		}
		var trouble error
		for i, c := range r.cursors {
			if c.puller != nil && c.puller.topUp(readAhead-len(r.ready)/len(r.cursors), readAhead/2, now) {
				c.detach()
			}
			if c.puller == nil && len(r.ready) == 0 {
				if err := r.attach(ctx, i); err != nil {
					trouble = err
				} else {
					c.puller.topUp(readAhead, 1, time.Now())
				}
			}
		}
		if n := copy(into, r.ready); n > 0 {
			r.ready = r.ready[n:]
			return n, nil
		}
		if err := await(ctx, r.arrivals.filled, r.timer); err != nil {
			return 0, err
		} else if trouble != nil {
			// Its own deadline must not pass for the caller's.
			return 0, fmt.Errorf("%s", trouble.Error())
		}
	}
}

func (r *reader) accept(c *cursor, m *nats.Msg, now time.Time) {
	if c.puller == nil || m.Sub != c.puller.subscription {
		return
	}
	switch receipt, status := c.puller.note(m, now); {
	case status == statusExpired:
	case status != "" || receipt.consumerSequence != c.delivered+1:
		c.detach()
	default:
		c.delivered, c.next.Offset = receipt.consumerSequence, int64(receipt.streamSequence)
		d := decode(m.Header, m.Data, c.next.Topic)
		d.At.Offset = c.next.Offset - 1
		if suffix, isDeadLetter := strings.CutPrefix(m.Subject[min(len(c.stream), len(m.Subject)):], "."); isDeadLetter {
			destination, _ := strconv.ParseInt(suffix, 10, 32)
			d.At = history.Position{Topic: int32(destination), Offset: history.NoOffset}
		}
		r.ready = append(r.ready, d)
	}
}

// await returns after an arrival, or in time to see to the pulls.
func await(ctx context.Context, arrived <-chan struct{}, timer *time.Timer) error {
	timer.Reset(retryPause)
	select {
	case <-arrived:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (r *reader) Close() { r.conn.Close() }
