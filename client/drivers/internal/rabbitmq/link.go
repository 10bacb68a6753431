package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/secure"
)

const (
	// heartbeat has a silent node given up after 15 s.
	heartbeat = 10 * time.Second
	// closeTimeout is how long a node has to take a connection's last words.
	closeTimeout = 5 * time.Second
)

// Cluster says how to reach RabbitMQ.
type Cluster struct {
	Addresses []string
	// Access is guest's if it has no User.
	client.Access
	// VirtualHost of none means "/".
	VirtualHost string
}

func (c *Cluster) login() (user, password, virtualHost string) {
	if virtualHost = cmp.Or(c.VirtualHost, "/"); c.User == "" {
		return "guest", "guest", virtualHost
	}
	return c.User, c.Password, virtualHost
}

func (c *Cluster) socket(ctx context.Context, node int) (net.Conn, error) {
	return secure.Dial(ctx, c.TLS, c.Addresses[node])
}

// link is one connection. The library's calls take no context, so it is cut to end them.
type link struct {
	conn   *amqp.Connection
	socket net.Conn
	// node indexes Cluster.Addresses.
	node int
}

func (c *Cluster) dial(ctx context.Context, node int) (*link, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, fmt.Errorf("no answer within %v", connectTimeout))
	defer cancel()
	socket, err := c.socket(ctx, node)
	if err != nil {
		return nil, err
	}
	l := &link{socket: socket, node: node}
	user, password, virtualHost := c.login()
	err = l.during(ctx, func() (err error) {
		l.conn, err = amqp.Open(socket, amqp.Config{
			SASL: []amqp.Authentication{&amqp.PlainAuth{Username: user, Password: password}}, Vhost: virtualHost,
			Heartbeat: heartbeat, Locale: "en_US", Properties: amqp.Table{"product": "brokerlab"},
		})
		return err
	})
	if err != nil {
		l.cut()
		if errors.Is(err, amqp.ErrCredentials) {
			err = fmt.Errorf("%w: wrong password for %s, or no such user", client.ErrLogin, user)
		} else if errors.Is(err, amqp.ErrVhost) {
			err = fmt.Errorf("%s has no access to the virtual host %s, or there is none such", user, virtualHost)
		}
		return nil, err
	}
	// The library closes the socket only once its writers have returned, which on a silent node they never do.
	closed := l.conn.NotifyClose(make(chan *amqp.Error, 1))
	go func() {
		<-closed
		l.cut()
	}()
	return l, nil
}

// firstOf tries each node once, from the one given, until one will do.
func (c *Cluster) firstOf(ctx context.Context, from int, try func(node int) error) (first error) {
	for i := range c.Addresses {
		err := try((from + i) % len(c.Addresses))
		if err == nil {
			return nil
		}
		if first = cmp.Or(first, err); ctx.Err() != nil {
			break
		}
	}
	return first
}

// connect tries the nodes until prepare succeeds on a link, which is then prepare's to keep.
func (c *Cluster) connect(ctx context.Context, from int, prepare func(*link) error) error {
	return c.firstOf(ctx, from, func(node int) error {
		l, err := c.dial(ctx, node)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if err = l.during(ctx, func() error { return prepare(l) }); err != nil {
			l.cut()
		}
		return err
	})
}

// during cuts the link if the context ends before talk does.
func (l *link) during(ctx context.Context, talk func() error) error {
	stop := context.AfterFunc(ctx, l.cut)
	err := talk()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

// cut ends the link as a crash would.
func (l *link) cut() { _ = l.socket.Close() }

// close waits until the node has acted on all that the channels sent.
func (l *link) close(channels ...*amqp.Channel) {
	defer time.AfterFunc(closeTimeout, l.cut).Stop()
	for _, ch := range channels {
		_ = ch.Close()
	}
	_ = l.conn.Close()
	l.cut()
}

func hasCode(err error, code int) bool {
	refusal, answered := errors.AsType[*amqp.Error](err)
	return answered && refusal.Code == code
}

// whyClosed takes what NotifyClose was given, of a channel that is closed.
func whyClosed(closed <-chan *amqp.Error) error {
	select {
	case reason := <-closed:
		if reason != nil {
			return reason
		}
	default:
	}
	return amqp.ErrClosed
}
