package check

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// ClientID is in the header of every request.
	ClientID      = "brokerlab-conformance"
	maxReplyBytes = 128 << 20
)

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(ClientID))

// Conn is one connection to one broker. It closes with the case.
type Conn struct {
	c       *C
	address string
	socket  net.Conn
	lastID  int32
	broken  bool
}

// Request is a request whose reply has type R.
type Request[R kmsg.Response] interface {
	kmsg.Request
	RequestWith(context.Context, kmsg.Requestor) (R, error)
}

// Do sends a request and returns its reply. Without a range of versions it
// takes the usual one. A request that the broker does not advertise in that
// range ends the case as unsupported.
func Do[R kmsg.Response](conn *Conn, request Request[R], versions ...Versions) R {
	return Send(conn, request, versions...).Reply()
}

// Pending is a request whose reply has not been read.
type Pending[R kmsg.Response] struct {
	conn *Conn
	id   int32
	sent exchange
}

// Send is the first half of Do. A connection's replies must be read in the order of its requests.
func Send[R kmsg.Response](conn *Conn, request Request[R], versions ...Versions) *Pending[R] {
	request.SetVersion(conn.c.Version(kmsg.Key(request.Key()), versions...))
	frame, id := conn.Frame(request)
	sent := exchange{address: conn.address, request: request, version: request.GetVersion()}
	conn.c.last = sent
	conn.write(frame)
	return &Pending[R]{conn, id, sent}
}

// Reply waits for the reply.
func (p *Pending[R]) Reply() R {
	c := p.conn.c
	c.last = p.sent
	id, body := p.conn.ReadFrame()
	if id != p.id {
		p.conn.broken = true
	}
	Equal(c, "the correlation id of the reply", id, p.id)
	response := p.sent.request.ResponseKind()
	response.SetVersion(p.sent.version)
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		body = skipTags(body)
	}
	if err := response.ReadFrom(body); err != nil {
		c.Fail("the reply", "well formed", fmt.Sprintf("%d bytes that do not decode: %v", len(body), err))
	}
	c.last.response = response
	return response.(R)
}

// skipTags returns nothing if the tags are malformed, which no reply decodes from.
func skipTags(b []byte) []byte {
	next := func() uint64 {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			b = nil
			return 0
		}
		b = b[n:]
		return v
	}
	for tags := next(); tags > 0 && len(b) > 0; tags-- {
		next()
		size := next()
		b = b[min(size, uint64(len(b))):]
	}
	return b
}

// Frame encodes a request, length first, at the version set in it, advertised or not.
func (conn *Conn) Frame(request kmsg.Request) (frame []byte, correlationID int32) {
	conn.lastID++
	return formatter.AppendRequest(nil, request, conn.lastID), conn.lastID
}

// Write sends bytes as they are. A failure shows what as the request.
func (conn *Conn) Write(what string, bytes []byte) {
	conn.c.last = exchange{address: conn.address, raw: what}
	conn.write(bytes)
}

func (conn *Conn) write(bytes []byte) {
	if _, err := conn.socket.Write(bytes); err != nil {
		conn.broken = true
		conn.c.Fail("the connection", "open", conn.describe(err))
	}
}

// ReadFrame returns the next reply undecoded: its correlation id, and all that follows it.
func (conn *Conn) ReadFrame() (correlationID int32, rest []byte) {
	frame, err := conn.readFrame()
	if err != nil {
		conn.broken = true
		conn.c.Fail("the reply", "one that arrives", conn.describe(err))
	}
	return int32(binary.BigEndian.Uint32(frame)), frame[4:]
}

func (conn *Conn) readFrame() ([]byte, error) {
	var size int32
	if err := binary.Read(conn.socket, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size < 4 || size > maxReplyBytes {
		return nil, fmt.Errorf("a frame that claims %d bytes", size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(conn.socket, frame)
	return frame, err
}

// WantClosed fails the case unless the broker closes the connection without a reply.
func (conn *Conn) WantClosed() {
	conn.broken = true
	n, err := conn.socket.Read(make([]byte, 1))
	if n > 0 {
		conn.c.Fail("the connection", "closed without a reply", "a reply")
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		conn.c.Fail("the connection", "closed without a reply", "left open")
	}
}

// WantSilence fails the case if a reply, or the end of the connection, comes
// within d. A slow broker can only make it pass, so keep d short.
func (conn *Conn) WantSilence(d time.Duration) {
	deadline, _ := conn.c.ctx.Deadline()
	_ = conn.socket.SetReadDeadline(time.Now().Add(d))
	n, err := conn.socket.Read(make([]byte, 1))
	_ = conn.socket.SetReadDeadline(deadline)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	conn.broken = true
	got := "a reply at once"
	if n == 0 {
		got = conn.describe(err)
	}
	conn.c.Fail("the reply", "none yet", got)
}

// Close closes the connection before the case ends.
func (conn *Conn) Close() {
	conn.broken = true
	_ = conn.socket.Close()
}

func (conn *Conn) describe(err error) string {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Sprintf("nothing within the case's %v", conn.c.deadline)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the broker closed the connection"
	default:
		return err.Error()
	}
}
