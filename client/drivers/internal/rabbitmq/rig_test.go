package rabbitmq

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// rig has a driver reach one node by two addresses, of which the first is a relay that can fail.
type rig struct {
	*testing.T
	ctx        context.Context
	node       string
	relay      *relay
	spec       client.Spec
	driver     *driver
	deployment client.Deployment
	endings    chan ending
}

type ending struct {
	outcome history.Outcome
	err     error
}

func newRig(t *testing.T, node string) *rig {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 2*time.Minute)
	t.Cleanup(cancel)
	return &rig{T: t, ctx: ctx, node: node, relay: newRelay(t, node), endings: make(chan ending, 100), spec: client.Spec{
		Pattern: client.PatternQueue, Destinations: []string{"rig-" + rand.Text()}, Subscriptions: []string{"workers"}, Partitions: 1, Acks: client.AcksAll,
	}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) provision() {
	r.Helper()
	opened, err := Open(r.ctx, Cluster{Addresses: []string{r.relay.Addr().String(), r.node}})
	r.must(err)
	r.driver = opened.(*driver)
	r.Cleanup(func() {
		// The library may not have noticed yet that the relay has failed.
		r.driver.admin.close()
		if err := r.driver.Teardown(r.ctx); err != nil {
			r.Error(err)
		}
		r.driver.Close()
	})
	r.deployment, err = r.driver.Provision(r.ctx, r.spec)
	r.must(err)
}

func (r *rig) producer() client.Producer {
	r.Helper()
	p, err := r.driver.Producer(r.ctx, func(_ uint32, _ history.Position, o history.Outcome, err error) { r.endings <- ending{o, err} })
	r.must(err)
	r.Cleanup(p.Close)
	return p
}

func (r *rig) consumer() client.Consumer {
	r.Helper()
	c, err := r.driver.Consumer(r.ctx, client.Subscription{Name: "workers", From: []history.Position{{}}})
	r.must(err)
	r.Cleanup(c.Close)
	return c
}

func (r *rig) want(outcome history.Outcome) error {
	r.Helper()
	select {
	case e := <-r.endings:
		if e.outcome != outcome || (e.err == nil) != (outcome == history.OK) {
			r.Fatalf("the send is %v (%v), want %v", e.outcome, e.err, outcome)
		}
		return e.err
	case <-r.ctx.Done():
		r.Fatal("the send never ended")
		return nil
	}
}

func (r *rig) send(p client.Producer, value string) {
	r.Helper()
	p.Send(0, client.Message{Value: []byte(value)})
	_ = r.want(history.OK)
}

// expect passes over word of a lost connection.
func (r *rig) expect(c client.Consumer, value string) client.Delivery {
	r.Helper()
	var into [1]client.Delivery
	for n := 0; n == 0; n, _ = c.Receive(r.ctx, into[:]) {
		r.must(r.ctx.Err())
	}
	if string(into[0].Value) != value {
		r.Fatalf("received %q, want %q", into[0].Value, value)
	}
	return into[0]
}

func (r *rig) eventually(done func() bool) {
	r.Helper()
	for !done() {
		r.must(r.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

// relay passes connections on to a node.
type relay struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	// deaf numbers, from 1, the connection on which the node's words are dropped.
	deaf   int
	failed bool
}

func newRelay(t *testing.T, node string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{Listener: listener}
	t.Cleanup(r.fail)
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(front, node)
		}
	}()
	return r
}

func (r *relay) serve(front net.Conn, node string) {
	defer func() { _ = front.Close() }()
	back, err := net.Dial("tcp", node)
	if err != nil {
		return
	}
	defer func() { _ = back.Close() }()
	r.mu.Lock()
	number, failed := len(r.conns), r.failed
	r.conns = append(r.conns, front)
	r.mu.Unlock()
	if failed {
		return
	}
	go func() {
		_, _ = io.Copy(downstream{r, number, front}, back)
		_ = front.Close()
	}()
	_, _ = io.Copy(back, front)
}

type downstream struct {
	relay  *relay
	number int
	front  net.Conn
}

func (d downstream) Write(b []byte) (int, error) {
	d.relay.mu.Lock()
	deaf := d.relay.deaf == d.number+1
	d.relay.mu.Unlock()
	if deaf {
		return len(b), nil
	}
	return d.front.Write(b)
}

// deafenLatest drops what the node says on the newest connection.
func (r *relay) deafenLatest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deaf = len(r.conns)
}

// fail cuts every connection, and takes no more.
func (r *relay) fail() {
	_ = r.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed = true
	for _, conn := range r.conns {
		_ = conn.Close()
	}
}
