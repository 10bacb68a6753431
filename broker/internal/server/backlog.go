package server

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultMaxQueuedBytes = 512 << 20
	// connectionsToFill is how many connections it takes to use up a node's bound.
	connectionsToFill = 8
	// stalledAfter is how long a reply may take to write before its peer counts as stalled.
	stalledAfter = 100 * time.Millisecond
)

// nodeBacklog is the sum of the connections' backlogs.
type nodeBacklog struct {
	maxBytes int64
	bytes    atomic.Int64
}

// backlog counts the bytes of a connection's overlapping requests that have been
// served but not answered, such as writes that wait for replication. Past its
// own bound or the node's, the connection is served one request at a time. So
// it only ever waits for its own replies, and never for another's.
type backlog struct {
	node   *nodeBacklog
	shrunk chan struct{}

	mu    sync.Mutex
	bytes int64
	// stalled leaves bytes out of the node's sum while the peer takes no replies.
	stalled bool
}

func newBacklog(node *nodeBacklog) *backlog {
	return &backlog{node: node, shrunk: make(chan struct{}, 1)}
}

// awaitRoom needs no other way out: when a connection ends, its backlog drains.
func (b *backlog) awaitRoom(bytes int64) {
	for !b.hasRoom(bytes) {
		<-b.shrunk
	}
}

func (b *backlog) hasRoom(bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes == 0 || b.bytes+bytes <= b.node.maxBytes/connectionsToFill && b.node.bytes.Load()+bytes <= b.node.maxBytes
}

func (b *backlog) add(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes += bytes; !b.stalled {
		b.node.bytes.Add(bytes)
	}
}

func (b *backlog) remove(bytes int64) {
	b.add(-bytes)
	select {
	case b.shrunk <- struct{}{}:
	default:
	}
}

func (b *backlog) setStalled(stalled bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case stalled && !b.stalled:
		b.node.bytes.Add(-b.bytes)
	case !stalled && b.stalled:
		b.node.bytes.Add(b.bytes)
	}
	b.stalled = stalled
}
