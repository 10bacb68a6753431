package rabbitmq

import (
	"context"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// admin holds the connections that declare, count and delete: at most one to each node.
type admin struct {
	cluster *Cluster
	mu      sync.Mutex
	links   map[int]*link
}

// ask gives talk a channel of its own, since a refusal closes it. It prefers the node given.
func (a *admin) ask(ctx context.Context, node int, talk func(*amqp.Channel) error) error {
	l, err := a.linkNear(ctx, node)
	if err != nil {
		return err
	}
	return l.ask(ctx, talk)
}

// askOnly is ask, of that node and no other.
func (a *admin) askOnly(ctx context.Context, node int, talk func(*amqp.Channel) error) error {
	l, err := a.linkTo(ctx, node)
	if err != nil {
		return err
	}
	return l.ask(ctx, talk)
}

func (l *link) ask(ctx context.Context, talk func(*amqp.Channel) error) error {
	return l.during(ctx, func() error {
		ch, err := l.conn.Channel()
		if err != nil {
			return err
		}
		defer func() { _ = ch.Close() }()
		return talk(ch)
	})
}

func (a *admin) linkNear(ctx context.Context, node int) (l *link, err error) {
	err = a.cluster.firstOf(ctx, node, func(node int) (err error) {
		l, err = a.linkTo(ctx, node)
		return err
	})
	return l, err
}

func (a *admin) linkTo(ctx context.Context, node int) (*link, error) {
	a.mu.Lock()
	l := a.links[node]
	a.mu.Unlock()
	if l != nil && !l.conn.IsClosed() {
		return l, nil
	}
	fresh, err := a.cluster.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	if a.links[node] == l {
		a.links[node] = fresh
	} else {
		// Another goroutine was quicker.
		defer fresh.close()
	}
	defer a.mu.Unlock()
	if l = a.links[node]; l == nil {
		return nil, amqp.ErrClosed
	}
	return l, nil
}

func (a *admin) close() {
	a.mu.Lock()
	links := a.links
	a.links = map[int]*link{}
	a.mu.Unlock()
	var closing sync.WaitGroup
	for _, l := range links {
		closing.Go(func() { l.close() })
	}
	closing.Wait()
}
