package nats

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// restorePause keeps the looks few while an election has every send turned away.
const restorePause = 500 * time.Millisecond

// suspect asks for a look at whether the streams are still there.
func (d *driver) suspect() {
	select {
	case d.suspicion <- struct{}{}:
	default:
	}
}

// startRestoring makes again, empty, a stream that the servers have forgotten, as an application
// would on starting. What it held then shows as lost, where the run could otherwise only time out.
func (d *driver) startRestoring() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	d.stopRestoring = func() { cancel(); <-ended }
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			select {
			case <-d.suspicion:
				// Dead letters come first, since the workers of a restored queue need them.
				for _, config := range slices.Backward(d.created) {
					if d.restore(ctx, config) != nil {
						d.suspect()
					}
				}
			case <-ctx.Done():
			}
			select {
			case <-time.After(restorePause):
			case <-ctx.Done():
			}
		}
	}()
}

// restore is safe to repeat after it has failed midway.
func (d *driver) restore(ctx context.Context, config jetstream.StreamConfig) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A queue would acknowledge and drop what came before its consumers, so it gets its subject last.
	closed := config
	closed.Subjects = []string{config.Name + "-closed"}
	stream, err := d.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = d.js.CreateStream(ctx, closed)
	}
	if err != nil || !slices.Equal(stream.CachedInfo().Config.Subjects, closed.Subjects) {
		return err
	}
	if config.Retention == jetstream.InterestPolicy {
		for _, name := range d.spec.Subscriptions {
			if _, err := d.js.CreateConsumer(ctx, config.Name, consumerConfig(name, d.spec.Queue)); err != nil {
				return err
			}
		}
	}
	_, err = d.js.UpdateStream(ctx, config)
	return err
}
