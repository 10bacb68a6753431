package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// commitInterval bounds how long an acknowledgement stays in the client.
	commitInterval = 50 * time.Millisecond
	// readAhead is how many fetched messages wait for room in the prefetch.
	readAhead = 1024
)

// worker is a queue's consumer. It fetches and commits in the background, so that
// a long task holds up neither a rebalance nor the acknowledgements before it.
type worker struct {
	driver *driver
	queue  *queue
	// member belongs to fetch until fetching has ended.
	member               *member
	stop                 context.CancelFunc
	fetching, committing sync.WaitGroup
	// sender is made for the first message that is handed back.
	sender *client.Sender
	ended  bool

	// Each of these holds one signal.
	news, room, commitNow, assigned chan struct{}
	// turn is full during a commit or a change of partitions, which must not overlap.
	turn       chan struct{}
	membership client.Membership

	mu      sync.Mutex
	ledger  *ledger
	trouble error
}

var _ client.Settler = (*worker)(nil)

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (d *driver) newWorker(ctx context.Context, sub client.Subscription) (client.Consumer, error) {
	q, err := d.queue(sub.Name)
	if err != nil {
		return nil, err
	}
	one := func() chan struct{} { return make(chan struct{}, 1) }
	w := &worker{driver: d, queue: q, ledger: newLedger(d.spec.Queue), news: one(), room: one(), commitNow: one(), assigned: one(), turn: one()}
	group := client.Group{Name: q.group, SessionTimeout: d.spec.Queue.AckWait, OnChange: w.change}
	for _, p := range sub.From {
		group.Destinations = append(group.Destinations, p.Topic)
	}
	slices.Sort(group.Destinations)
	group.Destinations = slices.Compact(group.Destinations)
	if w.member, err = d.join(group, q.retries); err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	w.stop = stop
	w.fetching.Go(func() { w.fetch(life) })
	w.committing.Go(func() { w.keepCommitting(life) })
	if !q.joined.Swap(true) {
		if err := w.awaitGroup(ctx); err != nil {
			q.joined.Store(false)
			w.Abandon()
			return nil, err
		}
	}
	return w, nil
}

// awaitGroup keeps the delay of a new group's first rebalance out of any message's latency.
func (w *worker) awaitGroup(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	for {
		select {
		case <-w.assigned:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("joining group %s: %w", w.queue.group, ctx.Err())
		case <-w.news:
			if _, err := w.take(nil); isFinal(err) || isUnsupported(err) {
				return err
			}
		}
	}
}

func (w *worker) fetch(life context.Context) {
	limit := readAhead
	if w.driver.spec.Queue.AutoAck {
		// What waits is committed, and so lost in a crash.
		limit = w.driver.spec.Queue.Prefetch
	}
	into := make([]client.Delivery, min(limit, readAhead))
	tick := time.NewTicker(retryPause)
	defer tick.Stop()
	for life.Err() == nil {
		w.mu.Lock()
		room := min(limit-w.ledger.backlog(), len(into))
		w.mu.Unlock()
		// Even with no room, this is where the member hears of rebalances.
		n, err := w.member.Receive(life, into[:room])
		if n > 0 || err != nil {
			w.mu.Lock()
			w.ledger.add(into[:n], w.queue.retries, w.queue.restore)
			if err != nil {
				w.trouble = err
			}
			w.mu.Unlock()
			signal(w.news)
		}
		if n == 0 {
			select {
			case <-w.room:
			case <-tick.C:
			case <-life.Done():
			}
		} else if w.driver.spec.Queue.AutoAck {
			signal(w.commitNow)
		}
	}
}

func (w *worker) keepCommitting(life context.Context) {
	coordinator := groupCoordinator(w.member.reader.conn, w.queue.group)
	tick := time.NewTicker(commitInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
		case <-w.commitNow:
		case <-life.Done():
			return
		}
		w.turn <- struct{}{}
		// A commit that was cut short could land after the last one, and undo it.
		w.commit(context.WithoutCancel(life), func(ctx context.Context, next []history.Position) (history.Outcome, error) {
			return w.driver.commitOnce(ctx, coordinator, w.membership, next, 0)
		})
		<-w.turn
	}
}

// commit leaves what fails for the next time, and tells only of what will fail again.
func (w *worker) commit(ctx context.Context, store func(context.Context, []history.Position) (history.Outcome, error)) {
	w.mu.Lock()
	due := w.ledger.due()
	w.mu.Unlock()
	var err error
	if len(due.next) > 0 {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err = store(ctx, due.next)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.ledger.committed(due)
	} else if isFinal(err) && !isOutOfStep(err) {
		w.trouble = fmt.Errorf("storing acknowledgements: %w", err)
	}
	if w.trouble != nil || w.ledger.autoAck && w.ledger.backlog() > 0 {
		signal(w.news)
	}
}

func (w *worker) change(c client.Change) {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.membership = c.Membership
	if c.Kind == client.Assigned {
		signal(w.assigned)
		return
	}
	if c.Kind == client.Revoked {
		w.commit(context.Background(), func(ctx context.Context, next []history.Position) (history.Outcome, error) {
			return w.member.Commit(ctx, next, 0)
		})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ledger.drop(c.Partitions)
}

func (w *worker) take(into []client.Delivery) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.trouble; err != nil {
		w.trouble = nil
		return 0, err
	}
	return w.ledger.handOut(into), nil
}

func (w *worker) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for !w.ended {
		if n, err := w.take(into); err != nil {
			return 0, err
		} else if n > 0 {
			signal(w.room)
			return n, nil
		}
		select {
		case <-w.news:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return 0, errMemberEnded
}
