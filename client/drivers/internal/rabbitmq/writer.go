package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// confirmWindow bounds a channel's unconfirmed messages, all of which the library visits at each confirm.
	confirmWindow = 1024
	// confirmTimeout is how long a node may confirm nothing before another is tried.
	// One that is cut off from its majority still sends heartbeats.
	confirmTimeout = 15 * time.Second
	maxLanes       = 16
)

var errNacked = errors.New("RabbitMQ did not take the message: its queue is full or down")

// writer is a producer's present connection.
type writer struct {
	*producer
	link *link
	// lanes keep the confirms of one queue from waiting behind another's.
	lanes      [maxLanes]*lane
	confirming sync.WaitGroup
	// blocked says that the node has stopped reading, for want of memory or disk.
	blocked atomic.Bool
	// broken is closed, and the link cut, once the link is of no more use.
	broken  chan struct{}
	abandon func()
}

// lane is a channel, with its unconfirmed messages in order.
type lane struct {
	ch          *amqp.Channel
	unconfirmed chan published
	closed      chan *amqp.Error
	returns     chan amqp.Return
	// returned holds the reason for each label that came back, until its confirm.
	returned map[string]string
	stalled  bool
}

// published waits on a deferred confirmation. The library's stream of confirms
// will not do: it turns an early nack into an ack, when a later ack covers several.
type published struct {
	send
	confirmation *amqp.DeferredConfirmation
}

func (p *producer) connect(ctx context.Context, node int) (w *writer, err error) {
	err = p.driver.cluster.connect(ctx, node, func(l *link) error {
		w = &writer{producer: p, link: l, broken: make(chan struct{})}
		broken := w.broken
		w.abandon = sync.OnceFunc(func() { l.cut(); close(broken) })
		go w.watch(l.conn.NotifyBlocked(make(chan amqp.Blocking, 1)))
		_, err := w.lane(0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// watch lasts as long as the connection.
func (w *writer) watch(blockings <-chan amqp.Blocking) {
	for blocking := range blockings {
		w.blocked.Store(blocking.Active)
	}
	w.abandon()
}

func (w *writer) lane(route int) (*lane, error) {
	slot := &w.lanes[route%maxLanes]
	if *slot != nil {
		return *slot, nil
	}
	ch, err := w.link.conn.Channel()
	if err != nil {
		return nil, err
	}
	l := &lane{ch: ch, closed: ch.NotifyClose(make(chan *amqp.Error, 1))}
	if w.driver.layout.confirms() {
		if err := ch.Confirm(false); err != nil {
			return nil, err
		}
		l.unconfirmed, l.returned = make(chan published, confirmWindow), map[string]string{}
		l.returns = ch.NotifyReturn(make(chan amqp.Return, 16))
	}
	*slot = l
	return l, nil
}

// pump writes until the link breaks or the producer is closed, and returns what it has not written.
func (w *writer) pump(unsent []send) []send {
	// A write or a confirm may be stuck on the node when the producer is closed.
	defer context.AfterFunc(w.closing, func() {
		select {
		case <-w.broken:
		case <-time.After(closeTimeout):
			w.abandon()
		}
	})()
	var followed [maxLanes]bool
	for {
		unsent = w.take(unsent)
		for i := range unsent {
			route := w.route(&unsent[i])
			l, err := w.lane(route)
			if err != nil || l.ch.IsClosed() || w.closing.Err() != nil {
				return slices.Delete(unsent, 0, i)
			}
			if l.unconfirmed != nil && !followed[route%maxLanes] {
				followed[route%maxLanes] = true
				w.confirming.Go(func() { w.follow(l) })
			}
			w.publish(l, &unsent[i])
		}
		clear(unsent)
		unsent = unsent[:0]
		select {
		case <-w.wake:
		case <-w.broken:
			return unsent
		case <-w.closing.Done():
			return unsent
		}
	}
}

func (w *writer) route(s *send) int {
	return int(s.Destination)*w.driver.layout.Partitions + int(s.partition)
}

func (w *writer) publish(l *lane, s *send) {
	layout := &w.driver.layout
	message := layout.publishing(&s.Message)
	exchange, key := layout.route(s.Destination, int(s.partition))
	// A message for subscribers is not astray when there are none.
	mandatory := layout.confirms() && layout.Pattern != client.PatternPubSub
	if mandatory {
		message.CorrelationId = s.label
	}
	confirmation, err := l.ch.PublishWithDeferredConfirm(exchange, key, mandatory, false, message)
	switch {
	case err != nil:
		w.abandon()
		w.complete(s, history.Unknown, err)
	case confirmation == nil:
		w.complete(s, history.OK, nil)
	default:
		l.unconfirmed <- published{*s, confirmation}
	}
}

// follow completes a lane's messages, until the writer is closed.
func (w *writer) follow(l *lane) {
	timeout := time.NewTimer(confirmTimeout)
	defer timeout.Stop()
	var lost error
	for p := range l.unconfirmed {
		w.await(l, p.confirmation, timeout)
		// A return comes before its confirm.
		for len(l.returns) > 0 {
			l.note(<-l.returns)
		}
		reason, returned := l.returned[p.label]
		switch {
		case returned:
			delete(l.returned, p.label)
			w.complete(&p.send, history.Rejected, fmt.Errorf("no queue is bound to take the message (%s)", reason))
		case p.confirmation.Acked():
			if written := &w.driver.written[w.route(&p.send)]; !written.Load() {
				written.Store(true)
			}
			w.complete(&p.send, history.OK, nil)
		case l.ch.IsClosed():
			// The library ends what is unconfirmed as if it had been nacked.
			if lost == nil {
				lost = w.whyLost(l)
			}
			w.complete(&p.send, history.Unknown, lost)
		case w.driver.layout.nackRejects():
			w.complete(&p.send, history.Rejected, errNacked)
		default:
			w.complete(&p.send, history.Unknown, errNacked)
		}
	}
}

func (w *writer) whyLost(l *lane) error {
	switch {
	case w.closing.Err() != nil:
		return errClosed
	case l.stalled:
		return fmt.Errorf("the node confirmed nothing for %v", confirmTimeout)
	}
	return fmt.Errorf("the channel was lost before the confirm: %w", whyClosed(l.closed))
}

func (w *writer) await(l *lane, confirmation *amqp.DeferredConfirmation, timeout *time.Timer) {
	select {
	case <-confirmation.Done():
		return
	default:
	}
	timeout.Reset(confirmTimeout)
	for returns, closing := l.returns, w.closing.Done(); ; {
		select {
		case <-confirmation.Done():
			return
		case r, open := <-returns:
			if !open {
				returns = nil
				continue
			}
			l.note(r)
		case <-closing:
			closing = nil
			w.abandon()
		case <-timeout.C:
			if timeout.Reset(confirmTimeout); !w.blocked.Load() {
				l.stalled = true
				w.abandon()
			}
		}
	}
}

func (l *lane) note(r amqp.Return) { l.returned[r.CorrelationId] = r.ReplyText }

// close returns once every message that was written is complete.
func (w *writer) close() {
	var channels []*amqp.Channel
	for _, l := range w.lanes {
		if l != nil && l.unconfirmed != nil {
			close(l.unconfirmed)
		} else if l != nil {
			channels = append(channels, l.ch)
		}
	}
	w.confirming.Wait()
	w.link.close(channels...)
}
