// Package pulse finds how far apart the shards of a run began, without comparing
// their clocks. Each shard writes to a small log of its own how long its load has
// been running, and reads the next shard's. A pulse is read after it was written,
// which bounds the difference between the two starts. No load waits for a pulse.
package pulse

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	every = 250 * time.Millisecond
	// A pulse is the time since its shard's start, and that shard's reach.
	reachAt    = 8
	pulseBytes = 12
)

// Ring is one shard's place among the others.
type Ring struct {
	Open func(context.Context) (client.Driver, error)
	// Own and Next name this shard's log and the next one's.
	Own, Next string
	Shards    int
	Replicas  int
}

// Link is a shard's part in a ring.
type Link struct {
	ring     Ring
	driver   client.Driver
	producer client.Producer
	// outcomes has room for that of the one pulse in flight.
	outcomes chan history.Outcome
	// grown gets a signal when reach grows. Closed is closed once the shard before can learn that all were heard.
	grown, closed chan struct{}
	stop          context.CancelFunc
	running       sync.WaitGroup

	mu sync.Mutex
	// reach counts the shards, from this one on, that are known to have heard their next.
	reach     int
	nextLater time.Duration
}

// Join makes the shard's log. The caller must Leave, even after an error.
func (l *Link) Join(ctx context.Context, ring Ring) (err error) {
	l.ring, l.outcomes = ring, make(chan history.Outcome, 1)
	l.grown, l.closed = make(chan struct{}, 1), make(chan struct{})
	if l.driver, err = ring.Open(ctx); err != nil {
		return err
	}
	spec := specOf(ring.Own)
	spec.Existing, spec.Partitions, spec.Replicas = false, 1, ring.Replicas
	if _, err := l.driver.Provision(ctx, spec); err != nil {
		return err
	}
	// A system whose logs others cannot read is refused now, and not after the run.
	if err := l.read(ctx, ring.Own, func(client.Consumer) {}); err != nil {
		return err
	}
	producer, err := l.driver.Producer(ctx, func(_ uint32, _ history.Position, o history.Outcome, _ error) { l.outcomes <- o })
	if err == nil {
		l.producer = producer
	}
	return err
}

func specOf(log string) client.Spec {
	spec := client.Existing(log)
	spec.Idempotence, spec.MaxMessageBytes = false, pulseBytes
	return spec
}

func (l *Link) read(ctx context.Context, log string, use func(client.Consumer)) error {
	driver, err := l.ring.Open(ctx)
	if err != nil {
		return err
	}
	defer driver.Close()
	if _, err := driver.Provision(ctx, specOf(log)); err != nil {
		return err
	}
	consumer, err := driver.Consumer(ctx, client.Subscription{Name: "pulse", From: []history.Position{{}}})
	if err != nil {
		return err
	}
	defer consumer.Close()
	use(consumer)
	return nil
}

// Begin starts to write and to listen, for a load that began at start.
func (l *Link) Begin(start time.Time) {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	l.running.Go(func() { l.write(ctx, start) })
	l.running.Go(func() {
		for ctx.Err() == nil {
			// The next shard may not have made its log yet. If it never does, the merge says so.
			_ = l.read(ctx, l.ring.Next, func(c client.Consumer) { l.listen(ctx, c, start) })
			select {
			case <-time.After(every):
			case <-ctx.Done():
			}
		}
	})
}

func (l *Link) write(ctx context.Context, start time.Time) {
	closeRing := sync.OnceFunc(func() { close(l.closed) })
	for ctx.Err() == nil {
		l.mu.Lock()
		reach := l.reach
		l.mu.Unlock()
		value := binary.BigEndian.AppendUint64(nil, uint64(time.Since(start)))
		l.producer.Send(0, client.Message{Value: binary.BigEndian.AppendUint32(value, uint32(reach))})
		select {
		case outcome := <-l.outcomes:
			if outcome == history.OK && reach == l.ring.Shards {
				closeRing()
			}
		case <-ctx.Done():
		}
		select {
		case <-time.After(every):
		case <-l.grown:
		case <-ctx.Done():
		}
	}
}

func (l *Link) listen(ctx context.Context, c client.Consumer, start time.Time) {
	deliveries := make([]client.Delivery, 64)
	for {
		n, err := c.Receive(ctx, deliveries)
		now := time.Since(start)
		for _, d := range deliveries[:n] {
			if len(d.Value) == pulseBytes {
				l.hear(now-time.Duration(binary.BigEndian.Uint64(d.Value)), int(binary.BigEndian.Uint32(d.Value[reachAt:])))
			}
		}
		if err != nil {
			return
		}
	}
}

func (l *Link) hear(nextLater time.Duration, nextReach int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reach == 0 || nextLater < l.nextLater {
		l.nextLater = nextLater
	}
	if reach := min(nextReach+1, l.ring.Shards); reach > l.reach {
		l.reach = reach
		select {
		case l.grown <- struct{}{}:
		default:
		}
	}
}

// Linger keeps the log for a shard that is late: until every shard has heard its next, or the context ends.
func (l *Link) Linger(ctx context.Context) {
	select {
	case <-l.closed:
	case <-ctx.Done():
	}
}

// NextLater returns the most by which the next shard began later than this one.
func (l *Link) NextLater() (bound time.Duration, heard bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nextLater, l.reach > 0
}

// Leave deletes the shard's log.
func (l *Link) Leave(ctx context.Context) error {
	if l.stop != nil {
		l.stop()
	}
	l.running.Wait()
	if l.producer != nil {
		l.producer.Close()
	}
	if l.driver == nil {
		return nil
	}
	defer l.driver.Close()
	return l.driver.Teardown(ctx)
}

// Apart returns the most by which any two shards began apart, from each one's NextLater in order.
func Apart(nextLater []time.Duration) (most time.Duration) {
	for from := range nextLater {
		var later time.Duration
		for step := range len(nextLater) - 1 {
			later += nextLater[(from+step)%len(nextLater)]
			most = max(most, later)
		}
	}
	return most
}
