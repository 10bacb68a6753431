package rabbitmq

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// receiver is a client.Consumer: one or more connections, whose deliveries it merges.
type receiver struct {
	parts    []*consumer
	incoming chan arrival
	// trouble is for the next Receive to return.
	trouble error
}

func newReceiver() *receiver { return &receiver{incoming: make(chan arrival, queuedefault.Prefetch)} }

// add starts c, at the node given if it can. If that fails it closes the receiver.
func (r *receiver) add(ctx context.Context, c *consumer, node int) error {
	c.arrivals = r.incoming
	if err := c.start(ctx, node); err != nil {
		r.Close()
		return err
	}
	r.parts = append(r.parts, c)
	return nil
}

func (r *receiver) Close() {
	for _, c := range r.parts {
		c.end(func(s *session) { s.link.close(s.ch) })
	}
}

func (r *receiver) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for len(into) > 0 {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := r.trouble; err != nil {
			r.trouble = nil
			return 0, err
		}
		select {
		case a := <-r.incoming:
			n := r.gather(a, into)
			for _, c := range r.parts {
				c.settleReceived()
			}
			if n > 0 {
				return n, nil
			}
		case <-ctx.Done():
		case <-r.parts[0].closing.Done():
			return 0, errors.New("the consumer is closed")
		}
	}
	return 0, nil
}

// gather takes a, and whatever else has arrived.
func (r *receiver) gather(a arrival, into []client.Delivery) (n int) {
	for ; ; a = <-r.incoming {
		if r.trouble = a.err; a.err != nil {
			return n
		}
		if a.from.admit(&a) {
			into[n] = a.Delivery
			n++
		}
		if n == len(into) || len(r.incoming) == 0 {
			return n
		}
	}
}

// admit leaves out what the node has taken back, and so will deliver again.
func (c *consumer) admit(a *arrival) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := a.session
	switch {
	case c.settling == byNode:
		s.held.Add(-1)
	case s.retired:
		// A stream is read on from the last offset that arrived.
		return a.At.Offset != history.NoOffset
	case c.settling == byCaller:
		s.tags.see(a.tag)
		if a.Receipt = s.number<<tagBits | a.tag; a.copy != nil {
			s.copies[a.tag] = a.copy
		}
	default:
		s.tags.see(a.tag)
		s.received = append(s.received, a.tag)
	}
	return true
}

func (c *consumer) settleReceived() {
	if c.settling != onReceipt && c.settling != whenFull {
		return
	}
	s := c.current()
	if due := len(s.received); due >= c.prefetch || c.settling == onReceipt && due >= c.prefetch/4 {
		// A failure is that of the connection, which run reports.
		_ = c.settle(s, s.received, acknowledged)
		s.received = s.received[:0]
	}
}
