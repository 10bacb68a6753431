package wire

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

// decoder reads the types whose encoding depends on whether a version is flexible.
type decoder struct {
	kbin.Reader
	flexible bool
}

func (req *Request) decoder() decoder { return decoder{kbin.Reader{Src: req.Body}, req.Flexible} }

func (d *decoder) arrayLen() int {
	if d.flexible {
		return int(d.CompactArrayLen())
	}
	return int(d.ArrayLen())
}

// stringBytes returns nil for a null string.
func (d *decoder) stringBytes() []byte {
	if d.flexible {
		return d.CompactNullableBytes()
	}
	if n := d.Int16(); n >= 0 {
		return d.Span(int(n))
	}
	return nil
}

func (d *decoder) nullableBytes() []byte {
	if d.flexible {
		return d.CompactNullableBytes()
	}
	return d.NullableBytes()
}

func (d *decoder) skipTags() {
	if !d.flexible {
		return
	}
	for n := d.Uvarint(); n > 0 && d.Ok(); n-- {
		d.Uvarint()
		d.Span(int(d.Uvarint()))
	}
}

func (r *Response) int16(v int16) { r.bytes = kbin.AppendInt16(r.bytes, v) }
func (r *Response) int32(v int32) { r.bytes = kbin.AppendInt32(r.bytes, v) }
func (r *Response) int64(v int64) { r.bytes = kbin.AppendInt64(r.bytes, v) }

// length encodes the length of an array or of bytes, where -1 means null.
func (r *Response) length(n int) {
	if r.flexible {
		r.bytes = kbin.AppendUvarint(r.bytes, uint32(n+1))
	} else {
		r.int32(int32(n))
	}
}

func (r *Response) nullableString(s *string) {
	if r.flexible {
		r.bytes = kbin.AppendCompactNullableString(r.bytes, s)
	} else {
		r.bytes = kbin.AppendNullableString(r.bytes, s)
	}
}

func (r *Response) noTags() {
	if r.flexible {
		r.bytes = append(r.bytes, 0)
	}
}

// oneTag writes a single tagged field, whose content encode adds, in a flexible version.
func (r *Response) oneTag(tag byte, encode func()) {
	r.bytes = append(r.bytes, 1, tag)
	at := len(r.bytes)
	encode()
	r.bytes = slices.Insert(r.bytes, at, kbin.AppendUvarint(nil, uint32(len(r.bytes)-at))...)
}
