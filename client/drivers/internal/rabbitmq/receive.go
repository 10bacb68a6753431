package rabbitmq

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (c *consumer) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for len(into) > 0 {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := c.trouble; err != nil {
			c.trouble = nil
			return 0, err
		}
		select {
		case a := <-c.arrivals:
			n := c.gather(a, into)
			if c.settleReceived(); n > 0 {
				return n, nil
			}
		case <-ctx.Done():
		case <-c.closing.Done():
			return 0, errors.New("the consumer is closed")
		}
	}
	return 0, nil
}

// gather takes a, and whatever else has arrived.
func (c *consumer) gather(a arrival, into []client.Delivery) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; ; a = <-c.arrivals {
		if c.trouble = a.err; a.err != nil {
			return n
		}
		if c.admit(&a) {
			into[n] = a.Delivery
			n++
		}
		if n == len(into) || len(c.arrivals) == 0 {
			return n
		}
	}
}

// admit leaves out what the node has taken back, and so will deliver again.
func (c *consumer) admit(a *arrival) bool {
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
	// Fewer acks are cheaper, and half of the prefetch keeps the node busy meanwhile.
	if due := len(s.received); due >= c.prefetch || c.settling == onReceipt && due >= c.prefetch/2 {
		// A failure is that of the connection, which run reports.
		_ = c.settle(s, s.received, s.ch.Ack)
		s.received = s.received[:0]
	}
}
