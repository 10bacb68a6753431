package wire

import (
	"fmt"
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

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (tp TopicPartition) topic() string { return tp.Topic }

type partitionEntry interface{ topic() string }

// decodePartitions flattens an array of topics with arrays of partitions into
// entries, whose memory it reuses. A connection tends to repeat its topics, so
// the names that entries held before spare most allocations.
func decodePartitions[E partitionEntry](d *decoder, entries []E, decode func(TopicPartition) E) ([]E, error) {
	previous := entries[:cap(entries)]
	entries = entries[:0]
	for topics := d.arrayLen(); topics > 0 && d.Ok(); topics-- {
		name := d.stringBytes()
		var topic string
		if i := len(entries); i < len(previous) && previous[i].topic() == string(name) {
			topic = previous[i].topic()
		} else {
			topic = string(name)
		}
		partitions := d.arrayLen()
		if len(entries)+partitions > MaxPartitionsPerRequest {
			return nil, fmt.Errorf("%w: it names more than %d partitions", ErrMalformed, MaxPartitionsPerRequest)
		}
		for ; partitions > 0 && d.Ok(); partitions-- {
			entries = append(entries, decode(TopicPartition{topic, d.Int32()}))
			d.skipTags()
		}
		d.skipTags()
	}
	if !d.Ok() {
		return nil, fmt.Errorf("%w: its body is cut short", ErrMalformed)
	}
	return entries, nil
}

// encodePartitions is the reverse of decodePartitions: each run of entries with
// one topic becomes an element of the outer array. Encode writes the tags too.
func encodePartitions[E partitionEntry](r *Response, entries []E, encode func(*E)) {
	runs := 0
	for i := range entries {
		if i == 0 || entries[i].topic() != entries[i-1].topic() {
			runs++
		}
	}
	r.length(runs)
	for len(entries) > 0 {
		topic, n := entries[0].topic(), 1
		for n < len(entries) && entries[n].topic() == topic {
			n++
		}
		r.nullableString(&topic)
		r.length(n)
		for i := range n {
			encode(&entries[i])
		}
		r.noTags()
		entries = entries[n:]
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
