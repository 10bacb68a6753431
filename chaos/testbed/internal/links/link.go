package links

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/units"
)

// rule is an impairment in force, and the count of what it has touched.
type rule struct {
	chaos.Impairment
	bytes, connections atomic.Int64
}

func (r *rule) bite() chaos.Bite {
	bytes, connections := r.bytes.Load(), r.connections.Load()
	size := units.FormatBytes(bytes)
	switch {
	case r.Reset:
		return chaos.Bite{Confirmed: connections > 0, Evidence: fmt.Sprintf("connections broken: %d", connections)}
	case r.Block:
		return chaos.Bite{Confirmed: bytes+connections > 0, Evidence: fmt.Sprintf("held back %s; new connections left unanswered: %d", size, connections)}
	default:
		return chaos.Bite{Confirmed: bytes > 0, Evidence: "slowed " + size}
	}
}

// condition is the sum of a link's rules. It is replaced, never changed.
type condition struct {
	rules          []*rule
	block, reset   bool
	delay, jitter  time.Duration
	bytesPerSecond int64
	// replaced is closed when the link has another condition.
	replaced chan struct{}
}

func sum(rules []*rule) *condition {
	c := &condition{rules: rules, replaced: make(chan struct{})}
	for _, r := range rules {
		c.block, c.reset = c.block || r.Block, c.reset || r.Reset
		c.delay, c.jitter = c.delay+r.Delay, c.jitter+r.Jitter
		if r.BytesPerSecond > 0 && (c.bytesPerSecond == 0 || r.BytesPerSecond < c.bytesPerSecond) {
			c.bytesPerSecond = r.BytesPerSecond
		}
	}
	return c
}

func (c *condition) drawDelay() time.Duration {
	return c.delay - c.jitter + rand.N(2*c.jitter+1)
}

func (c *condition) countBytes(n int) {
	for _, r := range c.rules {
		r.bytes.Add(int64(n))
	}
}

func (c *condition) countConnection() {
	for _, r := range c.rules {
		r.connections.Add(1)
	}
}

// link is one direction between two parties, shared by all their connections.
type link struct {
	condition atomic.Pointer[condition]

	mu sync.Mutex
	// busyUntil is when a throttled link has sent all that it has taken on.
	busyUntil time.Time
	// breakers end the link's connections.
	breakers map[*context.CancelFunc]struct{}
}

func newLink() *link {
	l := &link{breakers: map[*context.CancelFunc]struct{}{}}
	l.condition.Store(sum(nil))
	return l
}

func (l *link) now() *condition { return l.condition.Load() }

func (l *link) add(r *rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replace(append(slices.Clone(l.now().rules), r))
	if !r.Reset {
		return
	}
	r.connections.Add(int64(len(l.breakers)))
	for breaker := range l.breakers {
		(*breaker)()
	}
}

func (l *link) remove(r *rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replace(slices.DeleteFunc(slices.Clone(l.now().rules), func(other *rule) bool { return other == r }))
}

func (l *link) replace(rules []*rule) {
	l.busyUntil = time.Time{}
	close(l.condition.Swap(sum(rules)).replaced)
}

// join has a connection broken by a reset of the link, now or before it leaves.
func (l *link) join(breaker context.CancelFunc) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.breakers[&breaker] = struct{}{}
	if c := l.now(); c.reset {
		c.countConnection()
		breaker()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.breakers, &breaker)
	}
}

// awaitOpen returns nil if the context ends first.
func (l *link) awaitOpen(ctx context.Context) *condition {
	for {
		c := l.now()
		if !c.block {
			return c
		}
		select {
		case <-c.replaced:
		case <-ctx.Done():
			return nil
		}
	}
}

// slicesPerSecond keeps a throttled connection from holding its link for long.
const slicesPerSecond = 50

// admit waits until some of n bytes may cross, and says how many. Zero means that the context ended.
func (l *link) admit(ctx context.Context, n int) int {
	for ctx.Err() == nil {
		c := l.awaitOpen(ctx)
		if c == nil {
			break
		}
		if c.bytesPerSecond == 0 {
			return n
		}
		slice := min(int64(n), max(1, c.bytesPerSecond/slicesPerSecond))
		if sleep(ctx, l.reserve(time.Duration(slice*int64(time.Second)/c.bytesPerSecond)), c.replaced) {
			return int(slice)
		}
	}
	return 0
}

// reserve takes the link for a while, and returns how long it is until that ends.
func (l *link) reserve(d time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	// The credit makes up for sleeps that overran, which would lower the rate.
	if earliest := now.Add(-time.Second / slicesPerSecond); l.busyUntil.Before(earliest) {
		l.busyUntil = earliest
	}
	l.busyUntil = l.busyUntil.Add(d)
	return l.busyUntil.Sub(now)
}
