// Package nats owns the driver for NATS: core pub/sub, and JetStream as logs and queues.
package nats

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// requestTimeout is for one attempt. A request to a leader that has died is never answered.
	requestTimeout = 5 * time.Second
	retryPause     = 100 * time.Millisecond
	// patience is how long attempts go on, which must cover an election.
	patience = time.Minute
)

type driver struct {
	servers, monitors []string
	access            client.Access
	conn              *nats.Conn
	js                jetstream.JetStream

	spec client.Spec
	// created lists the streams that Teardown deletes.
	created []jetstream.StreamConfig
	// leaders are those of the destinations, at Provision.
	leaders []string

	suspicion     chan struct{}
	stopRestoring func()

	resent, disconnected atomic.Bool
}

// Open connects to what follows nats:// in a URL: HOST:PORT,HOST:PORT?monitor=HOST:PORT,HOST:PORT.
func Open(ctx context.Context, address string, access client.Access) (client.Driver, error) {
	hosts, query, _ := strings.Cut(address, "?")
	monitors, hasMonitors := strings.CutPrefix(query, "monitor=")
	if query != "" && !hasMonitors {
		return nil, errors.New("the only option of a nats:// URL is monitor=HOST:PORT")
	}
	d := &driver{access: access, servers: strings.Split(strings.TrimSuffix(hosts, "/"), ","), suspicion: make(chan struct{}, 1), stopRestoring: func() {}}
	if hasMonitors {
		d.monitors = strings.Split(monitors, ",")
	}
	var err error
	if d.conn, err = d.connect(ctx); err != nil {
		return nil, err
	}
	if d.js, err = jetstream.New(d.conn); err != nil {
		d.conn.Close()
		return nil, err
	}
	return d, nil
}

func (d *driver) connect(ctx context.Context) (*nats.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	conn, err := nats.Connect(strings.Join(d.servers, ","),
		nats.Name("brokerlab"), nats.Timeout(requestTimeout), d.login,
		// A subscription reaches other servers a moment late, and a subscriber on the
		// publisher's own server is owed messages as soon as it has flushed.
		nats.DontRandomize(),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause/2, retryPause/2),
		// A publish without a connection then fails, and is known not to have been sent.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(4), nats.FlusherTimeout(requestTimeout), nats.ReconnectOnFlusherError(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
		nats.ReconnectHandler(func(*nats.Conn) { d.suspect() }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				d.disconnected.Store(true)
			}
		}),
	)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), nats.AUTHORIZATION_ERR) {
		err = fmt.Errorf("%w: wrong password or token, or no such user", client.ErrLogin)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS at %s: %w", strings.Join(d.servers, ","), err)
	}
	return conn, nil
}

func (d *driver) login(o *nats.Options) error {
	if o.Secure, o.TLSConfig = d.access.TLS != nil, d.access.TLS; d.access.User == "" {
		o.Token = d.access.Password
	} else {
		o.User, o.Password = d.access.User, d.access.Password
	}
	return nil
}

func (d *driver) Producer(ctx context.Context, done client.Completion) (client.Producer, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	if d.spec.Pattern == client.PatternPubSub {
		return newPublisher(d, conn, done), nil
	}
	p, err := newProducer(ctx, d, conn, done)
	if err != nil {
		conn.Close()
	}
	return p, err
}

func (d *driver) Consumer(ctx context.Context, s client.Subscription) (client.Consumer, error) {
	if len(s.From) == 0 {
		for i := range d.spec.Destinations {
			s.From = append(s.From, history.Position{Topic: int32(i)})
		}
	}
	for _, from := range s.From {
		if from.Topic < 0 || int(from.Topic) >= len(d.spec.Destinations) || from.Partition != 0 {
			return nil, fmt.Errorf("there is no partition %d of destination %d", from.Partition, from.Topic)
		}
	}
	return d.consumer(ctx, func(conn *nats.Conn) (client.Consumer, error) {
		switch d.spec.Pattern {
		case client.PatternPubSub:
			return newSubscriber(conn, d.spec.Destinations, s.From)
		case client.PatternQueue:
			return newWorker(d, conn, s)
		default:
			return newReader(ctx, conn, d.spec.Destinations, s.From)
		}
	})
}

// consumer gives it a connection of its own.
func (d *driver) consumer(ctx context.Context, open func(*nats.Conn) (client.Consumer, error)) (client.Consumer, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	c, err := open(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (d *driver) Observe(ctx context.Context) (seen client.Observations, err error) {
	err = persist(ctx, d.conn.FlushWithContext)
	if d.resent.Load() {
		seen.Faults = append(seen.Faults, history.Resend)
	}
	if d.disconnected.Load() {
		seen.Faults = append(seen.Faults, history.NetworkFault)
	}
	if err != nil {
		return seen, fmt.Errorf("NATS does not answer: %w", err)
	}
	for i, leader := range d.leaders {
		info, err := d.streamInfo(ctx, d.spec.Destinations[i])
		if err != nil {
			return seen, err
		}
		if leaderOf(info) != leader {
			seen.Faults = append(seen.Faults, history.Failover)
			break
		}
	}
	return seen, nil
}

func (d *driver) Close() {
	d.stopRestoring()
	d.conn.Close()
}

// persist repeats a request that is safe to repeat, until it gets an answer that will not change.
func persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := try(attempt)
		cancel()
		var refusal *jetstream.APIError
		if err == nil || errors.Is(err, nats.ErrConnectionClosed) || errors.As(err, &refusal) && !willPass(refusal) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}

// willPass counts a peer that is offline, since a leader that was just elected takes every other server for that.
func willPass(e *jetstream.APIError) bool {
	return e.ErrorCode == codeUnavailable || e.ErrorCode == codeNoPeers && strings.Contains(e.Description, "peer offline")
}

// The server's error codes.
const (
	codeNoPeers     jetstream.ErrorCode = 10005
	codeUnavailable jetstream.ErrorCode = 10008
	codeTooLarge    jetstream.ErrorCode = 10054
	codeStoreFailed jetstream.ErrorCode = 10077
)
