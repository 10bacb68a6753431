package nats

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// subscriberBuffer is the client library's own default. Past it, messages are dropped, as core NATS does.
const subscriberBuffer = 64 << 10

var errClosed = errors.New("the producer was closed")

type request struct {
	token   uint32
	message client.Message
}

// publisher ends a send once a ping that followed it has come back, which is all the acknowledgement that core NATS has.
type publisher struct {
	driver   *driver
	conn     *nats.Conn
	done     client.Completion
	requests *mailbox[request]
	stop     context.CancelFunc
	running  sync.WaitGroup
}

func newPublisher(d *driver, conn *nats.Conn, done client.Completion) *publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &publisher{driver: d, conn: conn, done: done, requests: newMailbox[request](), stop: stop}
	p.running.Go(func() {
		var batch []request
		for ctx.Err() == nil {
			select {
			case <-p.requests.filled:
				batch = p.requests.take(batch)
				p.publish(batch)
			case <-ctx.Done():
			}
		}
		for _, r := range p.requests.take(nil) {
			p.end(r, history.Unknown, errClosed)
		}
	})
	return p
}

func (p *publisher) Send(token uint32, m client.Message) { p.requests.put(request{token, m}) }

func (p *publisher) publish(batch []request) {
	reconnects := p.conn.Stats().Reconnects
	written := batch[:0]
	for _, r := range batch {
		m, err := p.driver.encode(r.message)
		if err != nil {
			p.end(r, history.Rejected, err)
		} else if err := p.conn.PublishMsg(m); neverSent(err) {
			p.end(r, history.Rejected, err)
		} else if err != nil {
			p.end(r, history.Unknown, err)
		} else {
			written = append(written, r)
		}
	}
	outcome, err := history.OK, p.conn.FlushTimeout(patience)
	if err == nil && p.conn.Stats().Reconnects != reconnects {
		err = nats.ErrDisconnected
	}
	if err != nil {
		outcome = history.Unknown
	}
	for _, r := range written {
		p.end(r, outcome, err)
	}
}

// neverSent knows the errors that the library gives before it writes.
func neverSent(err error) bool {
	return errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrBadHeaderMsg)
}

func (p *publisher) end(r request, outcome history.Outcome, err error) {
	p.done(r.token, history.Position{Topic: r.message.Destination, Offset: history.NoOffset}, outcome, err)
}

func (p *publisher) Close() {
	p.stop()
	p.conn.Close()
	p.running.Wait()
}

type subscriber struct {
	conn         *nats.Conn
	arrived      chan *nats.Msg
	destinations map[string]int32
}

func newSubscriber(conn *nats.Conn, names []string, from []history.Position) (*subscriber, error) {
	s := &subscriber{conn: conn, arrived: make(chan *nats.Msg, subscriberBuffer), destinations: map[string]int32{}}
	for _, p := range from {
		s.destinations[names[p.Topic]] = p.Topic
		if _, err := conn.ChanSubscribe(names[p.Topic], s.arrived); err != nil {
			return nil, fmt.Errorf("subscribing to %s: %w", names[p.Topic], err)
		}
	}
	return s, conn.FlushTimeout(patience)
}

func (s *subscriber) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	return receive(ctx, s.arrived, into, func(m *nats.Msg) client.Delivery { return decode(m.Header, m.Data, s.destinations[m.Subject]) })
}

func (s *subscriber) Close() { s.conn.Close() }

// receive waits for one item, and takes as many more as have arrived.
func receive[T any](ctx context.Context, arrived <-chan T, into []client.Delivery, convert func(T) client.Delivery) (n int, err error) {
	select {
	case item := <-arrived:
		into[0] = convert(item)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for n = 1; n < len(into) && len(arrived) > 0; n++ {
		into[n] = convert(<-arrived)
	}
	return n, nil
}
