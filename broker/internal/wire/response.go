package wire

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// maxKeptBytes keeps one large reply from costing its connection memory for good.
const maxKeptBytes = 1 << 20

// Response collects whole reply frames until a Writer sends them. It owns the
// spans in them. The zero Response is empty.
type Response struct {
	bytes     []byte
	spans     []placedSpan
	spanBytes int64

	// The frame being encoded.
	flexible     bool
	frameAt      int
	frameAtTotal int64
}

// placedSpan goes out just before bytes[at].
type placedSpan struct {
	vfs.Span
	at int
}

// Len returns how many bytes sending r would take.
func (r *Response) Len() int64 { return int64(len(r.bytes)) + r.spanBytes }

// Reset releases the spans and empties r.
func (r *Response) Reset() {
	for _, s := range r.spans {
		s.Release()
	}
	clear(r.spans)
	r.bytes, r.spans, r.spanBytes = r.bytes[:0], r.spans[:0], 0
	if cap(r.bytes) > maxKeptBytes {
		r.bytes, r.spans = nil, nil
	}
}

// Message adds msg as the reply to req.
func (r *Response) Message(req Request, msg kmsg.Response) {
	// A client must be able to read this header before it knows any version.
	if req.Key == kmsg.ApiVersions.Int16() {
		req.Flexible = false
	}
	r.beginFrame(req)
	r.bytes = msg.AppendTo(r.bytes)
	r.endFrame()
}

func (r *Response) beginFrame(req Request) {
	r.flexible, r.frameAt, r.frameAtTotal = req.Flexible, len(r.bytes), r.Len()
	r.int32(0)
	r.int32(req.CorrelationID)
	r.noTags()
}

func (r *Response) endFrame() {
	binary.BigEndian.PutUint32(r.bytes[r.frameAt:], uint32(r.Len()-r.frameAtTotal-sizeBytes))
}

func (r *Response) span(s vfs.Span) {
	r.length(int(s.Len()))
	r.place(s)
}

func (r *Response) place(s vfs.Span) {
	if s.Len() > 0 {
		r.spans = append(r.spans, placedSpan{s, len(r.bytes)})
		r.spanBytes += s.Len()
	}
}

// Frame adds a frame of another protocol: a head, then the spans, which r takes over.
func (r *Response) Frame(head []byte, spans []vfs.Span) {
	r.frameAt, r.frameAtTotal = len(r.bytes), r.Len()
	r.int32(0)
	r.bytes = append(r.bytes, head...)
	for _, s := range spans {
		r.place(s)
	}
	r.endFrame()
}
