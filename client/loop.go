package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// troublePause keeps a loop from spinning on a system that fails at once.
	troublePause = 50 * time.Millisecond
	// lastWordTimeout bounds a commit or an abort that outlives the loop's context.
	lastWordTimeout = 5 * time.Second
)

// Handler processes a batch of deliveries, which is never empty and holds no
// markers. It may reorder or overwrite the slice. An error ends the loop.
type Handler func(context.Context, []Delivery) error

// Loop consumes until its context ends or its handler fails, and returns that
// error. It commits each batch before it receives the next, so a rebalance finds
// nothing half done. Its zero value is ready to use.
//
// The consumer stays open. After a loop has returned, its position may be ahead
// of what was processed, so close it and do not loop on it again.
type Loop struct {
	// Batch is the most deliveries in one call of the handler. Zero means 512.
	Batch int
	// OnError hears of each failure of the system that the loop will try to get
	// past, and ends the loop by returning an error. Nil logs with log/slog.
	OnError func(error) error
}

// AtMostOnce commits each batch, and processes it only if the commit was
// acknowledged. A crash loses the rest of the batch. The consumer is a Member or a Settler.
func (l Loop) AtMostOnce(ctx context.Context, c Consumer, handle Handler) error {
	return l.consume(ctx, c, func(b *batch) error {
		if committed, err := l.commit(ctx, c, b); !committed {
			return err
		}
		return b.process(ctx, handle)
	})
}

// AtLeastOnce processes each batch, and then commits it. A crash repeats the
// batch. The consumer is a Member or a Settler.
func (l Loop) AtLeastOnce(ctx context.Context, c Consumer, handle Handler) error {
	return l.consume(ctx, c, func(b *batch) error {
		if err := b.process(ctx, handle); err != nil {
			return err
		}
		if ctx.Err() == nil {
			_, err := l.commit(ctx, c, b)
			return err
		}
		// The work is done, and a clean stop should not repeat it.
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
		defer cancel()
		_, _ = l.commit(last, c, b)
		return ctx.Err()
	})
}

func (l Loop) consume(ctx context.Context, c Consumer, each func(*batch) error) error {
	switch c.(type) {
	case Member, Settler:
	default:
		return fmt.Errorf("%w: the consumer can neither commit nor acknowledge; join a group", errors.ErrUnsupported)
	}
	if l.Batch < 0 {
		return fmt.Errorf("a batch of %d messages: it may not be negative", l.Batch)
	}
	into := make([]Delivery, cmp.Or(l.Batch, 512))
	b := newBatch()
	for ctx.Err() == nil {
		n, err := c.Receive(ctx, into)
		if err != nil {
			err = l.survive(ctx, fmt.Errorf("receiving: %w", err))
		} else if n > 0 {
			b.fill(into[:n])
			err = each(b)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// commit arranges for a batch that it could not commit to come again, if this
// consumer is still the one to get it. An error ends the loop.
func (l Loop) commit(ctx context.Context, c Consumer, b *batch) (committed bool, err error) {
	member, isMember := c.(Member)
	if !isMember {
		if err := c.(Settler).Ack(ctx, b.receipts); err != nil {
			return false, l.survive(ctx, fmt.Errorf("acknowledging: %w", err))
		}
		return true, nil
	}
	for {
		outcome, err := member.Commit(ctx, b.next, 0)
		if outcome == history.OK {
			return true, nil
		}
		if err := l.survive(ctx, err); err != nil {
			return false, err
		}
		// The same commit may be made twice, so an unknown one is made until it is known.
		if outcome == history.Rejected {
			member.Seek(b.first)
			return false, nil
		}
	}
}

// survive returns nil, after a pause, if the loop is to go on.
func (l Loop) survive(ctx context.Context, trouble error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.OnError == nil {
		slog.WarnContext(ctx, "the consume loop will try again", "error", trouble)
	} else if err := l.OnError(trouble); err != nil {
		return err
	}
	return sleep(ctx, troublePause)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
