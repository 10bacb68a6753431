package http

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var (
	errNoConsumer = errors.New("no consumer is up")
	errNoTurn     = errors.New("the send timed out while earlier calls held every connection")
)

// producer has a fixed number of callers, which take sends in turn.
type producer struct {
	driver    *driver
	done      client.Completion
	transport *http.Transport
	life      context.Context
	end       context.CancelFunc
	callers   sync.WaitGroup

	mu    sync.Mutex
	added sync.Cond
	// waiting is bounded by Send's caller.
	waiting []send
}

type send struct {
	client.Message
	token    uint32
	deadline time.Time
}

func newTransport(calls int) *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: calls, MaxConnsPerHost: calls, DisableCompression: true}
}

func (d *driver) Producer(ctx context.Context, done client.Completion) (client.Producer, error) {
	p := &producer{driver: d, done: done, transport: newTransport(d.calls)}
	p.added.L = &p.mu
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	for range d.calls {
		p.callers.Go(func() {
			var body []byte
			for s, found := p.take(); found; s, found = p.take() {
				body = append(body[:0], s.Value...)
				s.Value = body
				outcome, err := p.deliver(s)
				if outcome != history.OK || d.spec.Pattern != client.PatternQueue {
					// The transport may go on reading a body after its call has failed.
					body = nil
				}
				done(s.token, history.Position{Topic: s.Destination, Offset: history.NoOffset}, outcome, err)
			}
		})
	}
	return p, nil
}

func (p *producer) Send(token uint32, m client.Message) {
	if err := cmp.Or(p.driver.checkDestination(m.Destination), p.life.Err()); err != nil {
		p.done(token, history.Position{Offset: history.NoOffset}, history.Rejected, err)
		return
	}
	deadline := time.Now().Add(p.driver.spec.Queue.AckWait)
	p.mu.Lock()
	p.waiting = append(p.waiting, send{m, token, deadline})
	p.mu.Unlock()
	p.added.Signal()
}

func (p *producer) take() (_ send, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) == 0 {
		if p.life.Err() != nil {
			return send{}, false
		}
		p.added.Wait()
	}
	s := p.waiting[0]
	p.waiting = p.waiting[1:]
	return s, true
}

// deliver calls one consumer of every subscription, side by side.
func (p *producer) deliver(s send) (history.Outcome, error) {
	ctx, cancel := context.WithDeadline(p.life, s.deadline)
	defer cancel()
	if err := p.life.Err(); err != nil {
		return history.Unknown, err
	} else if ctx.Err() != nil {
		return history.Rejected, errNoTurn
	}
	services := p.driver.services
	if len(services) == 1 {
		return p.call(ctx, services[0], services[0].next(s.Destination), s.Message)
	}
	// All are chosen first, so that a subscriber who comes after any delivery is left out.
	first := make([]*url.URL, len(services))
	for i, to := range services {
		first[i] = to.next(s.Destination)
	}
	outcomes, errs := make([]history.Outcome, len(services)), make([]error, len(services))
	var calls sync.WaitGroup
	for i, to := range services {
		calls.Go(func() { outcomes[i], errs[i] = p.call(ctx, to, first[i], s.Message) })
	}
	calls.Wait()
	if len(slices.Compact(outcomes)) > 1 {
		return history.Unknown, cmp.Or(errs...)
	}
	return outcomes[0], cmp.Or(errs...)
}

// call goes on to the next consumer only when it knows that the last did not finish with the message.
func (p *producer) call(ctx context.Context, to *service, at *url.URL, m client.Message) (history.Outcome, error) {
	failed := history.Rejected
	for deliveries := 0; at != nil; at = to.next(m.Destination) {
		status, err := p.post(ctx, at, m, deliveries)
		switch {
		case status == statusDone:
			return history.OK, nil
		case status == statusHandedBack:
			deliveries, failed = deliveries+1, history.Unknown
		case status == statusClosing:
		case err == nil:
			return history.Unknown, fmt.Errorf("a consumer answers with status %d", status)
		case !isDialError(err):
			return history.Unknown, fmt.Errorf("calling a consumer: %w", err)
		case to.lists(m.Destination, at):
			// It is up, so the fault is on this side: no descriptors, say.
			return failed, fmt.Errorf("calling a consumer: %w", err)
		}
	}
	if p.driver.spec.Pattern == client.PatternPubSub {
		return history.OK, nil
	}
	return failed, errNoConsumer
}

func isDialError(err error) bool {
	op, isNet := errors.AsType[*net.OpError](err)
	return isNet && op.Op == "dial"
}

func (p *producer) post(ctx context.Context, at *url.URL, m client.Message, redeliveries int) (status int, err error) {
	request := http.Request{Method: http.MethodPost, URL: at, Header: fieldsOf(m, redeliveries), ContentLength: int64(len(m.Value))}
	if len(m.Value) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(m.Value))
	}
	response, err := p.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func (p *producer) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.added.Broadcast()
	p.callers.Wait()
	p.transport.CloseIdleConnections()
}
