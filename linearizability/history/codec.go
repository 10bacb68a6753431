package history

import (
	"encoding/binary"
	"errors"
	"time"
)

// An event is stored as a byte of these flags, then the fields that they name.
// A field without its flag is as predicted from the last event of the same
// kind, so a message in the middle of a batch takes one byte.
const (
	hasKind = 1 << iota
	hasAt
	hasBegan
	hasMsg
	hasPartition
	hasOffset
	hasKey
	hasMore
)

// The fields that seldom change follow a second byte of flags.
const (
	hasClass = 1 << iota
	hasTxn
	hasTag
	hasGeneration
	hasOutput
	knownMore = 1<<iota - 1
)

const maxEventBytes = 5 + 12*binary.MaxVarintLen64

var errBadEvent = errors.New("malformed event")

// predictor is what the encoder and the decoder both know of a block so far.
type predictor struct {
	kind Kind
	at   time.Duration
	last [kinds]Event
}

func nextOffset(offset int64) int64 {
	if offset == NoOffset {
		return NoOffset
	}
	return offset + 1
}

func nextOutput(prev *Event, kind Kind) MessageID {
	if kind == Derived {
		return prev.Output + 1
	}
	return prev.Output
}

// encode appends e. An unknown kind is written as it is, for the decoder to refuse.
func (p *predictor) encode(buf []byte, e *Event) []byte {
	flagsAt := len(buf)
	buf = append(buf, 0)
	var flags byte
	prev := &p.last[e.Kind%kinds]
	at, began := e.At/time.Microsecond*time.Microsecond, e.Began/time.Microsecond*time.Microsecond
	if e.Kind != p.kind {
		flags |= hasKind
		buf = append(buf, byte(e.Kind))
	}
	if at != p.at {
		flags |= hasAt
		buf = binary.AppendVarint(buf, (at - p.at).Microseconds())
	}
	if began != prev.Began {
		flags |= hasBegan
		buf = binary.AppendVarint(buf, (began - prev.Began).Microseconds())
	}
	if e.Msg != prev.Msg+1 {
		flags |= hasMsg
		buf = binary.AppendVarint(buf, int64(e.Msg-prev.Msg))
	}
	if e.Pos.Topic != prev.Pos.Topic || e.Pos.Partition != prev.Pos.Partition {
		flags |= hasPartition
		buf = binary.AppendVarint(buf, int64(e.Pos.Topic))
		buf = binary.AppendVarint(buf, int64(e.Pos.Partition))
	}
	if e.Pos.Offset != predictOffset(prev, e.Kind) {
		flags |= hasOffset
		buf = binary.AppendVarint(buf, e.Pos.Offset-prev.Pos.Offset)
	}
	if e.Key != prev.Key {
		flags |= hasKey
		buf = binary.AppendVarint(buf, int64(e.Key)-int64(prev.Key))
	}
	if more := moreFlags(prev, e); more != 0 {
		flags |= hasMore
		buf = appendMore(buf, more, prev, e)
	}
	buf[flagsAt] = flags
	*prev = *e
	p.kind, p.at, prev.Began = e.Kind, at, began
	return buf
}

func predictOffset(prev *Event, kind Kind) int64 {
	if kind == Read || kind == Complete {
		return nextOffset(prev.Pos.Offset)
	}
	return prev.Pos.Offset
}

func moreFlags(prev, e *Event) (more byte) {
	if e.Outcome != prev.Outcome || e.Cause != prev.Cause || e.View != prev.View {
		more |= hasClass
	}
	if e.Txn != prev.Txn {
		more |= hasTxn
	}
	if e.Tag != prev.Tag {
		more |= hasTag
	}
	if e.Generation != prev.Generation {
		more |= hasGeneration
	}
	if e.Output != nextOutput(prev, e.Kind) {
		more |= hasOutput
	}
	return more
}

func appendMore(buf []byte, more byte, prev, e *Event) []byte {
	buf = append(buf, more)
	if more&hasClass != 0 {
		buf = binary.AppendVarint(append(buf, byte(e.Outcome), byte(e.Cause)), int64(e.View))
	}
	if more&hasTxn != 0 {
		buf = binary.AppendVarint(buf, int64(e.Txn-prev.Txn))
	}
	if more&hasTag != 0 {
		buf = binary.AppendVarint(buf, int64(e.Tag-prev.Tag))
	}
	if more&hasGeneration != 0 {
		buf = binary.AppendVarint(buf, int64(e.Generation))
	}
	if more&hasOutput != 0 {
		buf = binary.AppendVarint(buf, int64(e.Output-prev.Output))
	}
	return buf
}

// decoder reads the events of one block.
type decoder struct {
	rest []byte
	bad  bool
	predictor
}

func (d *decoder) byte() byte {
	if len(d.rest) == 0 {
		d.bad = true
		return 0
	}
	b := d.rest[0]
	d.rest = d.rest[1:]
	return b
}

func (d *decoder) varint() int64 {
	v, n := binary.Varint(d.rest)
	if n <= 0 {
		d.bad = true
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// next returns an event that is valid until the next call.
func (d *decoder) next() (*Event, error) {
	flags := d.byte()
	if flags&hasKind != 0 {
		d.kind = Kind(d.byte())
	}
	if d.kind < Send || d.kind >= kinds {
		return nil, errBadEvent
	}
	e := &d.last[d.kind]
	if flags&hasAt != 0 {
		d.at += time.Duration(d.varint()) * time.Microsecond
	}
	e.Kind, e.At = d.kind, d.at
	if flags&hasBegan != 0 {
		e.Began += time.Duration(d.varint()) * time.Microsecond
	}
	if flags&hasMsg != 0 {
		e.Msg += MessageID(d.varint())
	} else {
		e.Msg++
	}
	if flags&hasPartition != 0 {
		e.Pos.Topic = int32(d.varint())
		e.Pos.Partition = int32(d.varint())
	}
	if flags&hasOffset != 0 {
		e.Pos.Offset += d.varint()
	} else {
		e.Pos.Offset = predictOffset(e, e.Kind)
	}
	if flags&hasKey != 0 {
		e.Key += uint32(d.varint())
	}
	if flags&hasMore != 0 {
		d.more(e)
	} else {
		e.Output = nextOutput(e, e.Kind)
	}
	if d.bad {
		return nil, errBadEvent
	}
	return e, nil
}

func (d *decoder) more(e *Event) {
	more := d.byte()
	d.bad = d.bad || more&^knownMore != 0
	if more&hasClass != 0 {
		e.Outcome, e.Cause, e.View = Outcome(d.byte()), Cause(d.byte()), View(d.varint())
	}
	if more&hasTxn != 0 {
		e.Txn += TxnID(d.varint())
	}
	if more&hasTag != 0 {
		e.Tag += uint64(d.varint())
	}
	if more&hasGeneration != 0 {
		e.Generation = int32(d.varint())
	}
	if more&hasOutput != 0 {
		e.Output += MessageID(d.varint())
	} else {
		e.Output = nextOutput(e, e.Kind)
	}
}
