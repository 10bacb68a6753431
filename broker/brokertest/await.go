package brokertest

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// patience bounds every wait, since a test's own context has no deadline.
	patience = time.Minute

	firstPause   = 250 * time.Microsecond
	longestPause = 20 * time.Millisecond
)

// finalError is an obstacle that waiting will not remove.
type finalError struct{ error }

// bound returns a context that also ends after limit, or with the cluster.
func (c *Cluster) bound(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(c.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// await repeats attempt until it returns no obstacle, or a final one.
func (c *Cluster) await(ctx context.Context, goal string, attempt func(context.Context) error) error {
	ctx, cancel := c.bound(ctx, patience)
	defer cancel()
	var obstacle error
	for pause := firstPause; c.open.Err() == nil; pause = min(pause+pause/4, longestPause) {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		// An attempt that was cut short says less than the one before it.
		if obstacle == nil || ctx.Err() == nil {
			obstacle = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if c.open.Err() == nil {
				return fmt.Errorf("waiting for %s: %w: %w", goal, obstacle, ctx.Err())
			}
		}
	}
	return errClosed
}
