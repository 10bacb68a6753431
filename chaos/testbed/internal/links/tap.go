package links

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos"
)

// A request begins with its size, key, version and correlation id, and a reply with its size and that id.
const (
	sizeBytes          = 4
	requestHeaderBytes = 12
	replyHeaderBytes   = 8
)

const (
	// maxKeptBytes is Kafka's default limit on a request. A larger one is not intercepted.
	maxKeptBytes = 100 << 20
	// lateReplyWait is how long a node gets to apply a held request.
	lateReplyWait = 2 * time.Second
)

var errIntercepted = errors.New("the connection was broken by a fault")

// tap follows the frames of one Kafka connection. It keeps only those that a trap takes.
type tap struct {
	traps *traps
	node  string
	// held may be read once both directions have ended.
	held *heldRequest

	mu    sync.Mutex
	fates map[int32]*fate // by correlation id
}

// fate is what becomes of a reply, after some with its id have passed.
type fate struct {
	trap   *trap
	passes int
}

func newTap(ts *traps, node string) *tap {
	return &tap{traps: ts, node: node, fates: map[int32]*fate{}}
}

func (t *tap) requests(client io.Reader) io.Reader {
	return &frames{from: client, header: make([]byte, requestHeaderBytes), judge: t.judgeRequest}
}

func (t *tap) replies(node io.Reader) io.Reader {
	return &frames{from: node, header: make([]byte, replyHeaderBytes), judge: t.judgeReply}
}

func (t *tap) judgeRequest(header []byte, size int64, frame io.Reader) (io.Reader, error) {
	if size > maxKeptBytes {
		return frame, nil
	}
	sprung := t.traps.spring(t.node, kmsg.Key(binary.BigEndian.Uint16(header[sizeBytes:])))
	if sprung == nil {
		return frame, nil
	}
	id := int32(binary.BigEndian.Uint32(header[requestHeaderBytes-4:]))
	if sprung.Action == chaos.DropReply {
		t.seal(id, &fate{trap: sprung})
		return frame, nil
	}
	whole, err := io.ReadAll(frame)
	if err == nil && int64(len(whole)) < size {
		err = io.ErrUnexpectedEOF
	}
	switch {
	case sprung.Action == chaos.HoldRequest && err != nil:
		sprung.holding.Done()
	case sprung.Action == chaos.HoldRequest:
		// The client is cut off at once, so that it moves on without waiting for its timeout.
		t.held, err = &heldRequest{sprung, whole}, errIntercepted
	case err == nil:
		t.seal(id, &fate{trap: sprung, passes: 1})
		sprung.done.Add(1)
	}
	return io.MultiReader(bytes.NewReader(whole), bytes.NewReader(whole)), err
}

func (t *tap) seal(id int32, f *fate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fates[id] = f
}

func (t *tap) judgeReply(header []byte, _ int64, frame io.Reader) (io.Reader, error) {
	t.mu.Lock()
	id := int32(binary.BigEndian.Uint32(header[sizeBytes:]))
	f := t.fates[id]
	t.mu.Unlock()
	switch {
	case f == nil:
		return frame, nil
	case f.passes > 0:
		f.passes--
		return frame, nil
	case f.trap.Action == chaos.DropReply:
		f.trap.done.Add(1)
		return nil, errIntercepted
	default:
		t.seal(id, nil)
		_, err := io.Copy(io.Discard, frame)
		return frame, err
	}
}

// frames is a stream of frames, each of which a judge passes on or replaces.
type frames struct {
	from    io.Reader
	header  []byte
	judge   func(header []byte, size int64, frame io.Reader) (io.Reader, error)
	current io.Reader
}

func (f *frames) Read(p []byte) (int, error) {
	for {
		if f.current != nil {
			n, err := f.current.Read(p)
			if !errors.Is(err, io.EOF) {
				return n, err
			}
			if f.current = nil; n > 0 {
				return n, nil
			}
		}
		if _, err := io.ReadFull(f.from, f.header); err != nil {
			return 0, err
		}
		size := sizeBytes + int64(binary.BigEndian.Uint32(f.header))
		frame := io.MultiReader(bytes.NewReader(f.header), io.LimitReader(f.from, size-int64(len(f.header))))
		next, err := f.judge(f.header, size, frame)
		if err != nil {
			return 0, err
		}
		f.current = next
	}
}

type heldRequest struct {
	trap  *trap
	frame []byte
}

// deliverOn waits for the trap's release, and sends the request on the connection that it was meant for.
func (h *heldRequest) deliverOn(ctx context.Context, over *link, node net.Conn) {
	delivered := sync.OnceFunc(h.trap.holding.Done)
	defer delivered()
	_ = node.SetDeadline(time.Time{})
	// Replies are read meanwhile, or the node might stop reading.
	ended := make(chan struct{})
	answered := make(chan struct{}, 1)
	go func() {
		defer close(ended)
		for buffer := make([]byte, readBytes); ; {
			if _, err := node.Read(buffer); err != nil {
				return
			}
			select {
			case answered <- struct{}{}:
			default:
			}
		}
	}()
	defer func() {
		_ = node.SetDeadline(time.Now())
		<-ended
	}()
	select {
	case <-h.trap.release:
	case <-ended:
		return
	case <-ctx.Done():
		return
	}
	if over.awaitOpen(ctx); ctx.Err() != nil {
		return
	}
	_ = node.SetDeadline(time.Now().Add(lateReplyWait))
	select {
	case <-answered: // That was for an earlier request.
	default:
	}
	if _, err := node.Write(h.frame); err != nil {
		return
	}
	h.trap.done.Add(1)
	select {
	case <-answered:
		delivered()
	case <-ended:
	}
	// A close that came too soon could discard the request unread.
	<-ended
}
