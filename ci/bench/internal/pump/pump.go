// Package pump owns a client that costs next to nothing, so that a broker on the
// same machine is the limit. It sends one batch over and over, and checks the
// checksum and the offsets of every batch that it reads.
package pump

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	// maxLagBytes keeps a reader within what retention leaves, and the rate one that is sustained end to end.
	maxLagBytes = 16 << 20
	leadIn      = 300 * time.Millisecond
)

// Target is some partitions.
type Target interface {
	Ends(context.Context) ([]int64, error)
	// Writer takes partitions that have one leader.
	Writer(ctx context.Context, partitions []int32, batch []byte) (Writer, error)
	Reader(ctx context.Context, partition int32) (Reader, error)
}

// Writer is one connection. Turn indexes its partitions.
type Writer interface {
	Send(turn int) error
	AwaitAck() error
	io.Closer
}

// Reader is one connection. Fetch returns the offset after what it got, which may be nothing.
type Reader interface {
	Fetch(next int64) (int64, error)
	io.Closer
}

// Load is flat out.
type Load struct {
	MessageBytes, BatchMessages int
	// Connections deal the partitions among them. InFlight is the requests that each has outstanding.
	Connections, InFlight int
	// Consume has a reader follow each partition, which needs a connection for each.
	Consume bool
}

type run struct {
	Load
	batch       []byte
	stopping    atomic.Bool
	acked, read atomic.Int64
	// writing counts the connections that may still send.
	writing atomic.Int64
}

// Run calls window once the load is under way, with a count of the messages that are
// through, and ends the load when that returns. It fails unless the log took exactly what was acknowledged.
func Run(ctx context.Context, target Target, load Load, window func(through func() int64)) error {
	starts, err := target.Ends(ctx)
	if err != nil {
		return err
	}
	r := &run{Load: load, batch: NewBatch(load.BatchMessages, load.MessageBytes)}
	r.writing.Store(int64(load.Connections))
	var clients []func() error
	for i := range load.Connections {
		var partitions []int32
		for p := i % len(starts); p < len(starts); p += load.Connections {
			partitions = append(partitions, int32(p))
		}
		w, err := target.Writer(ctx, partitions, r.batch)
		if err != nil {
			return err
		}
		defer func() { _ = w.Close() }()
		var unread chan struct{}
		if load.Consume {
			reader, err := target.Reader(ctx, partitions[0])
			if err != nil {
				return err
			}
			defer func() { _ = reader.Close() }()
			unread = make(chan struct{}, maxLagBytes/len(r.batch))
			clients = append(clients, func() error { return r.follow(reader, starts[i], unread) })
		}
		clients = append(clients, func() error { return r.write(ctx, w, len(partitions), unread) })
	}
	var running errgroup.Group
	for _, c := range clients {
		running.Go(c)
	}
	retry.Pause(ctx, leadIn)
	window(r.through)
	r.stopping.Store(true)
	if err := running.Wait(); err != nil {
		return err
	}
	return r.checkEnds(ctx, target, starts)
}

func (r *run) through() int64 {
	if r.Consume {
		return r.read.Load()
	}
	return r.acked.Load()
}

func (r *run) write(ctx context.Context, w Writer, partitions int, unread chan<- struct{}) error {
	defer r.writing.Add(-1)
	for sent, acked := 0, 0; acked < sent || !r.stopping.Load(); {
		if sent-acked == r.InFlight || r.stopping.Load() {
			if acked == sent {
				break
			} else if err := w.AwaitAck(); err != nil {
				return fmt.Errorf("awaiting an acknowledgement: %w", err)
			}
			acked++
			r.acked.Add(int64(r.BatchMessages))
			continue
		}
		if unread != nil {
			select {
			case unread <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := w.Send(sent % partitions); err != nil {
			return err
		}
		sent++
	}
	return nil
}

// follow frees its writer even after an error, so that the run ends.
func (r *run) follow(reader Reader, next int64, unread chan struct{}) (err error) {
	for r.writing.Load() > 0 || len(unread) > 0 && err == nil {
		from := next
		if err == nil {
			next, err = reader.Fetch(from)
		}
		r.read.Add(next - from)
		for n := (next - from) / int64(r.BatchMessages); (n > 0 || err != nil) && len(unread) > 0; n-- {
			<-unread
		}
	}
	return err
}

func (r *run) checkEnds(ctx context.Context, target Target, starts []int64) error {
	ends, err := target.Ends(ctx)
	if err != nil {
		return err
	}
	var grown int64
	for i, end := range slices.All(ends) {
		grown += end - starts[i]
	}
	if acked := r.acked.Load(); grown != acked || r.through() != acked {
		return fmt.Errorf("%d messages were acknowledged, %d were read, and the log grew by %d", acked, r.read.Load(), grown)
	}
	return nil
}
