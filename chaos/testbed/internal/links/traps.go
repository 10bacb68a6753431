package links

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/kafkanames"
)

// trap is an interception in force.
type trap struct {
	chaos.Interception
	key kmsg.Key
	// left is guarded by the mutex of traps.
	left int
	// done counts the requests that met their fate, and not only the trap.
	done atomic.Int64

	release chan struct{}
	holding sync.WaitGroup
}

type traps struct {
	mu  sync.Mutex
	set []*trap
}

// spring returns the trap that takes a request, or nil.
func (ts *traps) spring(node string, key kmsg.Key) *trap {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.set {
		if t.left > 0 && t.key == key && slices.Contains(t.Nodes, node) {
			t.left--
			if t.Action == chaos.HoldRequest {
				t.holding.Add(1)
			}
			return t
		}
	}
	return nil
}

// Intercept implements chaos.Interceptor.
func (n *Network) Intercept(_ context.Context, i chaos.Interception) (chaos.Heal, error) {
	key, err := kafkanames.Request(i.Request)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.ContainsFunc(n.routes, func(r *route) bool { return r.Kafka }) {
		return nil, errNoRoutes
	}
	t := &trap{Interception: i, key: key, left: i.Count, release: make(chan struct{})}
	n.traps.mu.Lock()
	defer n.traps.mu.Unlock()
	n.traps.set = append(n.traps.set, t)
	return func(ctx context.Context) (chaos.Bite, error) {
		n.traps.mu.Lock()
		n.traps.set = slices.DeleteFunc(n.traps.set, func(other *trap) bool { return other == t })
		n.traps.mu.Unlock()
		close(t.release)
		t.awaitDelivery(ctx)
		return t.bite(), nil
	}, nil
}

// awaitDelivery gives up on a request that waits behind a cut, which may outlast the trap.
func (t *trap) awaitDelivery(ctx context.Context) {
	delivered := make(chan struct{})
	go func() {
		defer close(delivered)
		t.holding.Wait()
	}()
	select {
	case <-delivered:
	case <-ctx.Done():
	case <-time.After(2 * lateReplyWait):
	}
}

func (t *trap) bite() chaos.Bite {
	fate := map[chaos.Action]string{
		chaos.DropReply: "lost their reply", chaos.HoldRequest: "were delivered late", chaos.RepeatRequest: "were delivered twice",
	}[t.Action]
	done := t.done.Load()
	return chaos.Bite{Confirmed: done > 0, Evidence: fmt.Sprintf("%d of %d %s requests %s", done, t.Count, t.key.Name(), fate)}
}
