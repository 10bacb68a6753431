package wire

import (
	"errors"
	"math"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	// MinSendfileBytes is the size below which a span is copied on either path,
	// because sendfile would cost it a packet and a system call of its own.
	MinSendfileBytes = 4 << 10

	stageBytes = 256 << 10
	// smallStageBytes is what any connection can have, whatever the others hold.
	smallStageBytes = 32 << 10
	// sendfileStepBytes is how much a peer has to take within StallTimeout.
	sendfileStepBytes = 4 << 20
)

// SpanCounters count the record bytes that a node has sent, by path.
type SpanCounters struct {
	Sendfile, Copied atomic.Int64
}

// unrationed serves the Writers that share no node's Buffers, which are few.
var unrationed = NewBuffers(math.MaxInt64)

// Writer sends responses on a connection. The portable path reads spans into a
// pooled buffer, between the bytes around them, and writes that when it is full.
type Writer struct {
	conn     net.Conn
	socket   syscall.RawConn // nil on the portable path
	counters *SpanCounters
	buffers  *Buffers
	staged   []byte
}

// NewWriter returns a Writer that uses sendfile if asked to and conn is a bare socket.
func NewWriter(conn net.Conn, sendfile bool, counters *SpanCounters) *Writer {
	w := &Writer{conn: conn, counters: counters, buffers: unrationed}
	if bare, ok := conn.(syscall.Conn); ok && sendfile {
		if socket, err := bare.SyscallConn(); err == nil {
			w.socket = socket
		}
	}
	return w
}

// Share has w stage its replies in a node's Buffers, and returns it.
func (w *Writer) Share(buffers *Buffers) *Writer {
	w.buffers = buffers
	return w
}

// Send writes r and resets it. After an error the connection is of no further use.
func (w *Writer) Send(r *Response) error {
	defer r.Reset()
	if len(r.spans) == 0 {
		return w.write(r.bytes)
	}
	stage := w.buffers.borrowStage()
	w.staged = (*stage)[:0]
	defer func() {
		w.staged = nil
		w.buffers.giveBackStage(stage)
	}()
	at := 0
	for _, s := range r.spans {
		if err := w.stageBytes(r.bytes[at:s.at]); err != nil {
			return err
		}
		if err := w.sendSpan(s.Span); err != nil {
			return err
		}
		at = s.at
	}
	if err := w.stageBytes(r.bytes[at:]); err != nil {
		return err
	}
	return w.flush()
}

func (w *Writer) sendSpan(s vfs.Span) error {
	var done int64
	for w.socket != nil && s.Len() >= MinSendfileBytes && done < s.Len() {
		if err := w.extendDeadline(); err != nil {
			return err
		}
		if err := writeAhead(w.conn, w.socket, w.staged); err != nil {
			return err
		}
		w.staged = w.staged[:0]
		sent, err := s.SendTo(w.socket, done, min(s.Len()-done, sendfileStepBytes))
		done += sent
		w.counters.Sendfile.Add(sent)
		if errors.Is(err, errors.ErrUnsupported) {
			w.socket = nil
		} else if err != nil {
			return err
		}
	}
	for done < s.Len() {
		room, err := w.reserve(s.Len() - done)
		if err != nil {
			return err
		}
		if err := s.Read(room, done); err != nil {
			return err
		}
		done += int64(len(room))
		w.counters.Copied.Add(int64(len(room)))
	}
	return nil
}

func (w *Writer) stageBytes(p []byte) error {
	for len(p) > 0 {
		room, err := w.reserve(int64(len(p)))
		if err != nil {
			return err
		}
		p = p[copy(room, p):]
	}
	return nil
}

// reserve adds between one and want bytes to the stage, for the caller to fill.
func (w *Writer) reserve(want int64) ([]byte, error) {
	if len(w.staged) == cap(w.staged) {
		if err := w.flush(); err != nil {
			return nil, err
		}
	}
	at := len(w.staged)
	w.staged = w.staged[:min(int64(at)+want, int64(cap(w.staged)))]
	return w.staged[at:], nil
}

func (w *Writer) flush() error {
	err := w.write(w.staged)
	w.staged = w.staged[:0]
	return err
}

func (w *Writer) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if err := w.extendDeadline(); err != nil {
		return err
	}
	_, err := w.conn.Write(p)
	return err
}

func (w *Writer) extendDeadline() error { return w.conn.SetWriteDeadline(time.Now().Add(StallTimeout)) }
