package scenario

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// AwaitAcks implements chaos.AckWatcher.
func (c clients) AwaitAcks(ctx context.Context) error {
	for before := c.generator.Progress().Acked; c.generator.Progress().Acked-before < minMeasured; {
		if !retry.Pause(ctx, watchEvery) {
			return fmt.Errorf("%w: fewer than %d messages were acknowledged", context.Cause(ctx), minMeasured)
		}
	}
	return nil
}

// AwaitInSync implements chaos.SyncWatcher.
func (u underLoad) AwaitInSync(ctx context.Context, nodes []string, healthy func() []string) error {
	watcher, can := u.Roles.(chaos.SyncWatcher)
	if !can {
		return fmt.Errorf("%w: this system does not tell which replicas are in sync", errors.ErrUnsupported)
	}
	return watcher.AwaitInSync(ctx, nodes, healthy)
}
