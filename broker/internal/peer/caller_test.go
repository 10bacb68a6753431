package peer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/simnet"
)

// echo answers a request, which is a duration, after that long. It notes the order in which calls begin.
type echo struct {
	mu    sync.Mutex
	begun []string
}

func (e *echo) respond(request []byte) (func(context.Context) []byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begun = append(e.begun, string(request))
	wait, err := time.ParseDuration(string(request))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) []byte {
		Pause(ctx, wait)
		return request
	}, nil
}

func (e *echo) wantBegun(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(e.begun, want) {
		t.Errorf("the calls began as %q, want %q", e.begun, want)
	}
}

func startEcho(t *testing.T) (*simnet.Network, *Network, *echo) {
	links, e := simnet.New(), &echo{}
	a := start(t, links, 1, pair)
	t.Cleanup(start(t, links, 2, pair).Respond(Transactions, e.respond))
	return links, a, e
}

func newCaller(t *testing.T, n *Network, life int64) *Caller {
	c := n.NewCaller(Transactions, life)
	t.Cleanup(c.Close)
	return c
}

// send returns a function that waits for the call's end, and wants a reply or a failure.
func send(t *testing.T, c *Caller, request string) func(answered bool) {
	t.Helper()
	call, err := c.Send(2, []byte(request))
	if err != nil {
		t.Fatal(err)
	}
	return func(answered bool) {
		t.Helper()
		if reply, err := call.Await(t.Context()); (err == nil) != answered || answered && string(reply) != request {
			t.Errorf("the call %q gave %q, %v", request, reply, err)
		}
	}
}

func TestASlowCallHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, e := startEcho(t)
		c, began := newCaller(t, a, 1), time.Now()
		slow, quick := send(t, c, "2s"), send(t, c, "1ms")
		if quick(true); time.Since(began) >= time.Second {
			t.Error("the quick call waited for the slow one")
		}
		slow(true)
		e.wantBegun(t, "2s", "1ms")
	})
}

func TestCallsGoOnAfterABadOneAndAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links, a, _ := startEcho(t)
		c := newCaller(t, a, 1)
		send(t, c, "nonsense")(false)
		send(t, c, "1ms")(true)
		links.Block("b", "a", true)
		send(t, c, "2ms")(false)
		links.Block("b", "a", false)
		send(t, c, "3ms")(true)
	})
}

func TestACallOnAReplacedConnectionIsNeverBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, e := startEcho(t)
		earlier, later := newCaller(t, a, 1), newCaller(t, a, 2)
		send(t, earlier, "1ms")(true)
		send(t, later, "2ms")(true)
		send(t, earlier, "3ms")(false)
		e.wantBegun(t, "1ms", "2ms")
	})
}

func TestWhatWaitsForAPeerIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links, a, _ := startEcho(t)
		links.Block("a", "b", true)
		c, large := newCaller(t, a, 1), []byte(strings.Repeat("x", maxCallBytes))
		_, first := c.Send(2, large)
		if _, second := c.Send(2, large); first != nil || !errors.Is(second, errBacklog) {
			t.Errorf("got %v and then %v", first, second)
		}
	})
}
