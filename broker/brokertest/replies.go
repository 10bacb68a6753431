package brokertest

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A request begins with its size, key, version and correlation id, and a reply with the first and the last.
	requestHeaderBytes, replyHeaderBytes = 12, 8
	// maxMarked is more than a connection has in flight. A write with acks=0 is never answered, and so stays marked.
	maxMarked = 128
)

// DropReply has the next request of this name, such as "Produce", "OffsetCommit" or
// "EndTxn", carried out by whichever node gets it. That node then breaks the
// connection in place of the reply, so that the client cannot know the outcome.
// The channel is closed when it has. Each call takes one more reply.
func (c *Cluster) DropReply(_ context.Context, request string) (dropped <-chan struct{}, err error) {
	if c.open.Err() != nil {
		return nil, errClosed
	}
	for key := range int16(kmsg.MaxKey + 1) {
		if strings.EqualFold(kmsg.NameForKey(key), request) && kmsg.RequestForKey(key) != nil {
			return c.network.traps.set(key), nil
		}
	}
	return nil, fmt.Errorf("the protocol has no request %q; write its name as in Produce or OffsetCommit", request)
}

// traps are the replies that are still to be dropped.
type traps struct {
	mu      sync.Mutex
	waiting []*trap
}

type trap struct {
	key    int16
	sprung chan struct{}
}

func (t *traps) set(key int16) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = append(t.waiting, &trap{key, make(chan struct{})})
	return t.waiting[len(t.waiting)-1].sprung
}

// setFor returns the traps that a request arriving now can spring.
func (t *traps) setFor(key int16) []*trap {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.waiting), func(one *trap) bool { return one.key != key })
}

// take returns the first of them that no other reply has taken, or nil.
func (t *traps) take(among []*trap) *trap {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.waiting, func(one *trap) bool { return slices.Contains(among, one) })
	if i < 0 {
		return nil
	}
	taken := t.waiting[i]
	t.waiting = slices.Delete(t.waiting, i, i+1)
	return taken
}

// tapped is a client's connection, which follows the frames in both directions.
type tapped struct {
	*conn
	requests, replies frames

	mu     sync.Mutex
	marked []markedRequest
}

type markedRequest struct {
	correlation uint32
	traps       []*trap
}

func tap(c *conn) *tapped {
	return &tapped{conn: c, requests: frames{headerBytes: requestHeaderBytes}, replies: frames{headerBytes: replyHeaderBytes}}
}

func (t *tapped) Read(p []byte) (int, error) {
	n, err := t.conn.Read(p)
	t.requests.scan(p[:n], func(header []byte) bool {
		if waiting := t.host.network.traps.setFor(int16(binary.BigEndian.Uint16(header[4:]))); len(waiting) > 0 {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.marked = append(t.marked[max(0, len(t.marked)-maxMarked):], markedRequest{binary.BigEndian.Uint32(header[8:]), waiting})
		}
		return true
	})
	return n, err
}

func (t *tapped) Write(p []byte) (int, error) {
	var sprung *trap
	passed := t.replies.scan(p, func(header []byte) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		if i := slices.IndexFunc(t.marked, func(m markedRequest) bool { return m.correlation == binary.BigEndian.Uint32(header[4:]) }); i >= 0 {
			sprung, t.marked = t.host.network.traps.take(t.marked[i].traps), t.marked[i+1:]
		}
		return sprung == nil
	})
	n, err := t.conn.Write(p[:passed])
	if sprung != nil {
		_ = t.Close()
		close(sprung.sprung)
		return n, net.ErrClosed
	}
	return n, err
}

// frames finds the headers in a stream of frames that each begin with their size.
type frames struct {
	headerBytes int
	header      []byte
	// left is what the current frame has after its header.
	left int
}

// scan returns how much of p comes before a frame that visit refuses.
func (f *frames) scan(p []byte, visit func(header []byte) bool) int {
	for at := 0; at < len(p); {
		if f.left > 0 {
			skipped := min(f.left, len(p)-at)
			at, f.left = at+skipped, f.left-skipped
			continue
		}
		start := at
		at = min(len(p), at+f.headerBytes-len(f.header))
		if f.header = append(f.header, p[start:at]...); len(f.header) < f.headerBytes {
			break
		} else if !visit(f.header) {
			return start
		}
		f.header, f.left = f.header[:0], int(binary.BigEndian.Uint32(f.header))+4-f.headerBytes
	}
	return len(p)
}
