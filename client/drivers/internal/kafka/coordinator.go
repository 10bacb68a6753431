package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// errNotSent marks a failure that came before any of the request was written.
var errNotSent = errors.New("the coordinator cannot be reached")

// coordinator sends each request once. The library's own routing would send it
// again unseen, after which no refusal proves that it was not applied.
type coordinator struct {
	conn *kgo.Client
	key  string
	find func(context.Context, ...string) kadm.FindCoordinatorResponses
	// node is nil until it is found, and after any sign that it has moved.
	node *kgo.Broker
}

func groupCoordinator(conn *kgo.Client, group string) *coordinator {
	return &coordinator{conn: conn, key: group, find: kadm.NewClient(conn).FindGroupCoordinators}
}

func transactionCoordinator(conn *kgo.Client, id string) *coordinator {
	return &coordinator{conn: conn, key: id, find: kadm.NewClient(conn).FindTxnCoordinators}
}

// capped holds a request to a version.
type capped struct {
	kmsg.Request
	version int16
}

func (c capped) MaxVersion() int16 { return c.version }

func (c *coordinator) locate(ctx context.Context) error {
	if c.node != nil {
		return nil
	}
	found, answered := c.find(ctx, c.key)[c.key]
	if !answered {
		return errNotSent
	}
	if found.Err != nil {
		return fmt.Errorf("%w: %w", errNotSent, found.Err)
	}
	c.node = c.conn.Broker(int(found.NodeID))
	return nil
}

func (c *coordinator) ask(ctx context.Context, request kmsg.Request, maxVersion int16) (kmsg.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotSent, err)
	}
	if err := c.locate(ctx); err != nil {
		return nil, err
	}
	reply, err := c.node.Request(ctx, capped{request, maxVersion})
	if err != nil {
		c.node = nil
		if op, isNet := errors.AsType[*net.OpError](err); isNet && op.Op == "dial" {
			err = fmt.Errorf("%w: %w", errNotSent, err)
		}
	}
	return reply, err
}

// errorFor turns a reply's code into an error, and notes if the coordinator has moved.
func (c *coordinator) errorFor(code int16) error {
	if code == kerr.NotCoordinator.Code || code == kerr.CoordinatorNotAvailable.Code {
		c.node = nil
	}
	return kerr.ErrorForCode(code)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
