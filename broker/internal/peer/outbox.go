package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

const (
	callIDBytes = 8
	// maxCallBytes bounds a request or a reply.
	maxCallBytes = 16 << 20
	// maxUnsentBytes bounds what waits for a connection that does not keep up.
	maxUnsentBytes = 2 * maxCallBytes
	// keptBufferBytes is the most that an idle connection holds on to.
	keptBufferBytes = 64 << 10
)

var errBacklog = errors.New("too much is waiting to be sent to the peer")

// outbox collects the messages of many goroutines. Those that come during one write share the next.
type outbox struct {
	filled chan struct{}
	mu     sync.Mutex
	unsent []byte
}

func newOutbox() *outbox { return &outbox{filled: make(chan struct{}, 1)} }

func (o *outbox) put(id uint64, body []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(body) > maxCallBytes || len(o.unsent)+len(body) > maxUnsentBytes {
		return errBacklog
	}
	o.unsent = binary.BigEndian.AppendUint32(o.unsent, uint32(callIDBytes+len(body)))
	o.unsent = append(binary.BigEndian.AppendUint64(o.unsent, id), body...)
	select {
	case o.filled <- struct{}{}:
	default:
	}
	return nil
}

// drain writes until that fails or ctx ends.
func (o *outbox) drain(ctx context.Context, conn net.Conn) error {
	var sending []byte
	for {
		select {
		case <-o.filled:
		case <-ctx.Done():
			return ctx.Err()
		}
		o.mu.Lock()
		sending, o.unsent = o.unsent, sending[:0]
		o.mu.Unlock()
		if len(sending) == 0 {
			continue
		}
		if _, err := conn.Write(sending); err != nil {
			return err
		}
		if cap(sending) > keptBufferBytes {
			sending = nil
		}
	}
}

// readMessage returns a message that an outbox sent, in memory of its own.
func readMessage(r io.Reader) (id uint64, body []byte, err error) {
	frame, err := ReadFrame(r, nil, callIDBytes+maxCallBytes)
	if err != nil {
		return 0, nil, err
	}
	if len(frame) < callIDBytes {
		return 0, nil, errors.New("a peer's message has no id")
	}
	return binary.BigEndian.Uint64(frame), frame[callIDBytes:], nil
}
