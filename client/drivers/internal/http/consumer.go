package http

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var errConsumerEnded = errors.New("the consumer is closed")

// consumer is a server whose handlers wait until their message is settled.
type consumer struct {
	service *service
	queue   client.Queue
	server  *http.Server
	host    string
	// destinations is by path. Paths are random, so that nothing else on the machine sends to one.
	destinations map[string]int32

	// calls has no buffer: a message waits in its handler, where its caller can still give up.
	calls   chan *call
	closing chan struct{}
	// answering is read-locked by every handler, so that Close can wait for their answers.
	answering sync.RWMutex

	held     map[uint64]*call
	receipts uint64
	ended    bool
}

var _ client.Settler = (*consumer)(nil)

type call struct {
	client.Delivery
	status chan int
}

func (d *driver) Consumer(ctx context.Context, sub client.Subscription) (client.Consumer, error) {
	s, err := d.service(sub.Name)
	if err != nil {
		return nil, err
	}
	wanted := map[int32]bool{}
	for _, p := range sub.From {
		if err := d.checkDestination(p.Topic); err != nil {
			return nil, err
		}
		wanted[p.Topic] = true
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("making a consumer: %w", err)
	}
	c := &consumer{
		service: s, queue: d.spec.Queue, host: listener.Addr().String(), destinations: map[string]int32{},
		calls: make(chan *call), closing: make(chan struct{}), held: map[uint64]*call{},
	}
	for destination := range int32(len(d.spec.Destinations)) {
		if len(wanted) == 0 || wanted[destination] {
			path := "/" + rand.Text()
			c.destinations[path] = destination
			s.add(destination, &url.URL{Scheme: "http", Host: c.host, Path: path})
		}
	}
	c.server = &http.Server{Handler: c}
	// Serving ends when the server is closed. If it fails sooner, every caller is told.
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

func (c *consumer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	destination, known := c.destinations[r.URL.Path]
	if !known {
		http.NotFound(w, r)
		return
	}
	in := &call{status: make(chan int, 1)}
	in.At = history.Position{Topic: destination, Offset: history.NoOffset}
	if err := readMessage(r, &in.Delivery); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.answering.RLock()
	defer c.answering.RUnlock()
	c.service.unanswered.Add(1)
	defer c.service.unanswered.Add(-1)
	status := c.await(r.Context(), in)
	if status != statusDone {
		w.Header().Set("Content-Length", "0")
	}
	w.WriteHeader(status)
	w.(http.Flusher).Flush()
}

func (c *consumer) await(caller context.Context, in *call) (status int) {
	select {
	case c.calls <- in:
	case <-c.closing:
		return statusClosing
	case <-caller.Done():
		return statusClosing
	}
	select {
	case status := <-in.status:
		return status
	case <-caller.Done():
		// A caller that has hung up hears nothing.
		panic(http.ErrAbortHandler)
	}
}

func (c *consumer) Receive(ctx context.Context, into []client.Delivery) (n int, _ error) {
	if c.ended {
		return 0, errConsumerEnded
	}
	into = into[:min(len(into), c.queue.Prefetch-len(c.held))]
	calls := c.calls
	if len(into) == 0 {
		calls = nil
	}
	select {
	case in := <-calls:
		into[0] = c.accept(in)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for n = 1; n < len(into); n++ {
		select {
		case in := <-calls:
			into[n] = c.accept(in)
		default:
			return n, nil
		}
	}
	return n, nil
}

func (c *consumer) accept(in *call) client.Delivery {
	if c.queue.AutoAck {
		in.status <- statusDone
		return in.Delivery
	}
	c.receipts++
	in.Receipt, c.held[c.receipts] = c.receipts, in
	return in.Delivery
}

func (c *consumer) Ack(_ context.Context, receipts []uint64) error {
	return c.answer(receipts, statusDone)
}

func (c *consumer) Nack(_ context.Context, receipts []uint64) error {
	return c.answer(receipts, statusHandedBack)
}

func (c *consumer) answer(receipts []uint64, status int) error {
	if c.ended {
		return errConsumerEnded
	}
	for _, receipt := range receipts {
		if in := c.held[receipt]; in != nil {
			in.status <- status
			delete(c.held, receipt)
		}
	}
	return nil
}

func (c *consumer) Close() {
	if c.ended {
		return
	}
	c.service.remove(c.host)
	close(c.closing)
	for _, in := range c.held {
		in.status <- statusHandedBack
	}
	c.answering.Lock()
	defer c.answering.Unlock()
	c.Abandon()
}

func (c *consumer) Abandon() {
	if !c.ended {
		c.ended = true
		c.service.remove(c.host)
		// Its only error is the listener's, which is gone either way.
		_ = c.server.Close()
	}
}
