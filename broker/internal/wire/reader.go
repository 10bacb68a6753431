package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	sizeBytes       = 4
	keyBytes        = 2
	minRequestBytes = 10 // key, version, correlation id and the length of the client id
	readBufferBytes = 32 << 10

	// IdleTimeout is how long a connection may go without a request.
	IdleTimeout = 10 * time.Minute
	// StallTimeout is how long a peer may take to send the rest of a request,
	// or to take the next part of a reply.
	StallTimeout = time.Minute
	// PaceInterval is how long a peer may take over minPaceBytes of a request whose memory is in demand.
	PaceInterval = time.Second
	minPaceBytes = 64 << 10
)

// Reader cuts a connection into request frames. It takes in as many pipelined
// requests per system call as fit its buffer, and lends them out in place.
type Reader struct {
	conn     net.Conn
	buffered *bufio.Reader
	buffers  *Buffers
	borrowed *[]byte
}

// NewReader returns a Reader of conn.
func NewReader(conn net.Conn, buffers *Buffers) *Reader {
	return &Reader{conn: conn, buffered: bufio.NewReaderSize(conn, readBufferBytes), buffers: buffers}
}

// HasFrame reports whether the next frame can be had without waiting for the peer.
func (r *Reader) HasFrame() bool {
	have, _ := r.buffered.Peek(r.buffered.Buffered())
	return len(have) >= sizeBytes+keyBytes && int64(len(have)-sizeBytes) >= int64(binary.BigEndian.Uint32(have))
}

// Announced waits for the next frame to begin, and returns its claimed size and its API key.
func (r *Reader) Announced() (size int, key int16, err error) {
	head, err := r.peek(sizeBytes+keyBytes, IdleTimeout)
	if err != nil {
		return 0, 0, err
	}
	size = int(int32(binary.BigEndian.Uint32(head)))
	if size < minRequestBytes {
		return 0, 0, fmt.Errorf("%w: it claims a size of %d bytes", ErrMalformed, size)
	}
	return size, int16(binary.BigEndian.Uint16(head[sizeBytes:])), nil
}

// Frame reads the announced frame, whose size the caller has found acceptable.
// The frame is valid until Release, which must be called even after an error.
func (r *Reader) Frame(ctx context.Context, size int) ([]byte, error) {
	// A bare claim reserves nothing: the peer has to fill our own buffer first.
	head, err := r.peek(min(sizeBytes+size, readBufferBytes), StallTimeout)
	if err != nil {
		return nil, err
	}
	_, _ = r.buffered.Discard(len(head)) // cannot fail after Peek
	head = head[sizeBytes:]
	if len(head) == size {
		return head, nil
	}
	if r.borrowed, err = r.buffers.borrow(ctx, size); err != nil {
		return nil, err
	}
	frame := (*r.borrowed)[:size]
	return frame, r.readRest(frame, copy(frame, head))
}

// readRest gives up early on a peer that dawdles over memory which others are waiting for.
func (r *Reader) readRest(frame []byte, have int) error {
	for began := time.Now(); ; {
		if err := r.conn.SetReadDeadline(time.Now().Add(PaceInterval)); err != nil {
			return err
		}
		n, err := io.ReadFull(r.conn, frame[have:])
		have += n
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) >= StallTimeout:
			return err
		case n < minPaceBytes && r.buffers.wanted(len(frame)):
			return fmt.Errorf("a request stalled after %d of %d bytes while others waited for its share of queued.max.request.bytes", have, len(frame))
		}
	}
}

// Release ends the use of the last frame.
func (r *Reader) Release() {
	if r.borrowed != nil {
		r.buffers.giveBack(r.borrowed)
		r.borrowed = nil
	}
}

func (r *Reader) peek(n int, timeout time.Duration) ([]byte, error) {
	if r.buffered.Buffered() < n {
		if err := r.conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
			return nil, err
		}
	}
	return r.buffered.Peek(n)
}
