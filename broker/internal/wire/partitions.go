package wire

import (
	"fmt"
	"slices"
)

// FirstTopicIDVersion is where Produce and Fetch begin to name topics by id.
const FirstTopicIDVersion = 13

// TopicPartition names a partition. A request gives either Topic or TopicID, as its version says.
type TopicPartition struct {
	Topic     string
	TopicID   [16]byte
	Partition int32
}

func (tp *TopicPartition) name() *TopicPartition { return tp }

func (tp *TopicPartition) sameTopic(other *TopicPartition) bool {
	return tp.TopicID == other.TopicID && tp.Topic == other.Topic
}

// partitionEntry is a pointer to a struct that embeds a TopicPartition.
type partitionEntry[E any] interface {
	*E
	name() *TopicPartition
}

// decodePartitions flattens an array of topics with arrays of partitions into
// entries, whose memory it reuses. A connection tends to repeat its topics, so
// the names that entries held before spare most allocations. Decode reads the tags too.
func decodePartitions[E any, P partitionEntry[E]](d *decoder, version int16, entries []E, decode func(TopicPartition) E) ([]E, error) {
	previous := entries[:cap(entries)]
	entries = entries[:0]
	for topics := d.arrayLen(); topics > 0 && d.Ok(); topics-- {
		var tp TopicPartition
		if version >= FirstTopicIDVersion {
			tp.TopicID = d.Uuid()
		} else if name, i := d.stringBytes(), len(entries); i < len(previous) && P(&previous[i]).name().Topic == string(name) {
			tp.Topic = P(&previous[i]).name().Topic
		} else {
			tp.Topic = string(name)
		}
		partitions := d.arrayLen()
		if len(entries)+partitions > MaxPartitionsPerRequest {
			return nil, fmt.Errorf("%w: it names more than %d partitions", ErrMalformed, MaxPartitionsPerRequest)
		}
		for ; partitions > 0 && d.Ok(); partitions-- {
			tp.Partition = d.Int32()
			entries = append(entries, decode(tp))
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
func encodePartitions[E any, P partitionEntry[E]](r *Response, version int16, entries []E, encode func(*E)) {
	runs := 0
	for rest := entries; len(rest) > 0; rest = rest[runLength[E, P](rest):] {
		runs++
	}
	r.length(runs)
	for len(entries) > 0 {
		if first := P(&entries[0]).name(); version >= FirstTopicIDVersion {
			r.bytes = append(r.bytes, first.TopicID[:]...)
		} else {
			r.nullableString(&first.Topic)
		}
		n := runLength[E, P](entries)
		r.length(n)
		for i := range n {
			encode(&entries[i])
		}
		r.noTags()
		entries = entries[n:]
	}
}

func runLength[E any, P partitionEntry[E]](entries []E) int {
	first, n := P(&entries[0]).name(), 1
	for n < len(entries) && first.sameTopic(P(&entries[n]).name()) {
		n++
	}
	return n
}

// LeaderHint is a partition's leader.
type LeaderHint struct {
	ID, Epoch int32
	Host      string
	Port      int32
}

// leaderHints are the brokers that a reply has pointed to.
type leaderHints []*LeaderHint

// encode writes the hint as a partition's only tagged field.
func (h *leaderHints) encode(r *Response, tag byte, hint *LeaderHint) {
	r.oneTag(tag, func() {
		r.int32(hint.ID)
		r.int32(hint.Epoch)
		r.noTags()
	})
	if !slices.ContainsFunc(*h, func(l *LeaderHint) bool { return l.ID == hint.ID }) {
		*h = append(*h, hint)
	}
}

// encodeEndpoints writes the tagged fields that end a reply.
func (h *leaderHints) encodeEndpoints(r *Response) {
	if len(*h) == 0 {
		r.noTags()
		return
	}
	r.oneTag(0, func() {
		r.length(len(*h))
		for _, l := range *h {
			r.int32(l.ID)
			r.nullableString(&l.Host)
			r.int32(l.Port)
			r.nullableString(nil) // rack
			r.noTags()
		}
	})
}
