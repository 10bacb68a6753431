package sim

import (
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

// starve keeps leaders' answers from some followers, while their fetches, their
// heartbeats and the quorum go on. A cut link cannot make a live follower lag.
func (c *cluster) starve(ids ...int32) (heal func()) {
	change := func(verb string, by int32) {
		c.notef("%s %v", verb, ids)
		for _, id := range ids {
			c.starved[id].Add(by)
		}
	}
	change("starve", 1)
	return func() { change("feed", -1) }
}

func (c *cluster) dialFrom(l *life) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := l.host.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		return &peerConn{Conn: conn, starved: c.starved[l.id]}, nil
	}
}

type peerConn struct {
	net.Conn
	starved          *atomic.Int32
	greeted, fetches bool
}

func (c *peerConn) Write(p []byte) (int, error) {
	if !c.greeted {
		// The greeting ends with the purpose and two node ids.
		c.greeted, c.fetches = true, peer.Purpose(p[len(p)-9]) == peer.Fetch
	}
	return c.Conn.Write(p)
}

func (c *peerConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.fetches && c.starved.Load() > 0 {
		return 0, errors.New("the follower is starved")
	}
	return n, err
}
