package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// readStepBytes is how much memory a frame's claimed length can take before its bytes arrive.
const readStepBytes = 4 << 20

// AppendFrame appends payload behind its length, a big-endian uint32.
func AppendFrame(buf, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(buf, uint32(len(payload))), payload...)
}

// ReadFrame returns the next frame's payload, in buf if that has room. The
// error is io.EOF only if the stream ends between frames.
func ReadFrame(r io.Reader, buf []byte, maxBytes int) ([]byte, error) {
	buf = slices.Grow(buf[:0], 4)[:4]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(buf))
	if size > int64(maxBytes) {
		return nil, fmt.Errorf("a peer's frame claims %d bytes, and the limit is %d", size, maxBytes)
	}
	for buf = buf[:0]; len(buf) < int(size); {
		have, step := len(buf), min(int(size)-len(buf), readStepBytes)
		buf = slices.Grow(buf, step)[:have+step]
		if _, err := io.ReadFull(r, buf[have:]); errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// LimitSilence limits the wait for each byte, so that a large frame may take as long as it needs.
func LimitSilence(conn net.Conn, limit time.Duration) io.Reader { return silenceLimiter{conn, limit} }

type silenceLimiter struct {
	conn  net.Conn
	limit time.Duration
}

func (r silenceLimiter) Read(p []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.limit)); err != nil {
		return 0, err
	}
	return r.conn.Read(p)
}
