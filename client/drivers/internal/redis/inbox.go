package redis

import (
	"context"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// block is how long a read waits in the server before it is made again.
const block = time.Second

// inbox is what every kind of consumer is built on. Goroutines of its own do the
// reading, since a blocking command can be interrupted only by dropping its
// connection, and Receive's context may end at any time.
type inbox struct {
	life     context.Context
	stop     context.CancelFunc
	fetching sync.WaitGroup
	batches  chan []client.Delivery
	// trouble holds the first error that Receive has not yet told of.
	trouble chan error
	current []client.Delivery
}

func newInbox(batches int) *inbox {
	life, stop := context.WithCancel(context.Background())
	return &inbox{life: life, stop: stop, batches: make(chan []client.Delivery, batches), trouble: make(chan error, 1)}
}

// keepFetching calls fetch until the inbox is closed. Fresh says that the link is a
// new one. An error is told only if it would not pass by itself, or has lasted.
func (in *inbox) keepFetching(line *line, fetch func(l *link, fresh bool) error) {
	in.fetching.Go(func() {
		defer line.close()
		var failingSince time.Time
		for in.life.Err() == nil {
			fresh := line.link == nil
			err := line.do(in.life, func(l *link) error { return fetch(l, fresh) })
			if err == nil {
				failingSince = time.Time{}
				continue
			}
			if failingSince.IsZero() || !fresh {
				failingSince = time.Now()
			}
			if isReply(err) && !isPassing(err) || time.Since(failingSince) > dialTimeout {
				failingSince = time.Time{}
				select {
				case in.trouble <- err:
				default:
				}
			}
			retry.Pause(in.life, retryPause)
		}
	})
}

func (in *inbox) put(batch []client.Delivery) {
	if len(batch) == 0 {
		return
	}
	// Trying one channel is much cheaper than waiting on two.
	select {
	case in.batches <- batch:
	default:
		select {
		case in.batches <- batch:
		case <-in.life.Done():
		}
	}
}

func (in *inbox) Receive(ctx context.Context, into []client.Delivery) (n int, _ error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if len(in.current) == 0 {
		select {
		case in.current = <-in.batches:
		case err := <-in.trouble:
			return 0, err
		case <-in.life.Done():
			return 0, errClosed
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	for {
		copied := copy(into[n:], in.current)
		if n, in.current = n+copied, in.current[copied:]; n == len(into) || len(in.batches) == 0 {
			return n, nil
		}
		in.current = <-in.batches
	}
}

func (in *inbox) Close() {
	in.stop()
	in.fetching.Wait()
}
