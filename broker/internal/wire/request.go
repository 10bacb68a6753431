// Package wire owns the bytes on a connection: frames, request headers, and
// responses made of header bytes and file spans. Produce and Fetch are coded
// here, without allocating or copying records; kmsg codes everything else.
package wire

import (
	"errors"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
)

// ErrMalformed marks a request that cannot be decoded.
var ErrMalformed = errors.New("malformed request")

// MaxPartitionsPerRequest bounds what decoding a Produce or Fetch request can allocate.
const MaxPartitionsPerRequest = 200_000

// Request is a request whose header has been read. ClientID and Body borrow from its frame.
type Request struct {
	Key, Version  int16
	CorrelationID int32
	// Flexible is set for versions with compact lengths and tagged fields.
	Flexible bool
	ClientID []byte
	Body     []byte
	// Remote is the address that the request came from.
	Remote net.Addr
}

// ParseRequest reads the header of a frame whose API is flexible from the given version on.
func ParseRequest(frame []byte, firstFlexible int16) (Request, error) {
	d := decoder{Reader: kbin.Reader{Src: frame}}
	req := Request{Key: d.Int16(), Version: d.Int16(), CorrelationID: d.Int32()}
	req.ClientID = d.stringBytes() // which is never compact
	d.flexible = req.Version >= firstFlexible
	d.skipTags()
	if !d.Ok() {
		return req, fmt.Errorf("%w: its header is cut short", ErrMalformed)
	}
	req.Flexible, req.Body = d.flexible, d.Src
	return req, nil
}
