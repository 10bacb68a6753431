package history

import (
	"encoding/binary"
	"errors"
	"time"
)

// An event is stored as a byte of these flags, then the fields that they name.
// A field without its flag is as predicted from the event before, so a message
// in the middle of a batch takes one byte.
const (
	hasClass = 1 << iota
	hasAt
	hasBegan
	hasMsg
	hasPartition
	hasOffset
	hasKey
	knownFlags = 1<<iota - 1
)

const maxEventBytes = 1 + 7*binary.MaxVarintLen64 + 6

var errBadEvent = errors.New("malformed event")

func nextOffset(offset int64) int64 {
	if offset == NoOffset {
		return NoOffset
	}
	return offset + 1
}

// appendEvent encodes e against prev, and leaves in prev what a decoder will see.
func appendEvent(buf []byte, prev, e *Event) []byte {
	flagsAt := len(buf)
	buf = append(buf, 0)
	var flags byte
	at, began := e.At.Truncate(time.Microsecond), e.Began.Truncate(time.Microsecond)
	if e.Kind != prev.Kind || e.Outcome != prev.Outcome || e.Cause != prev.Cause || e.View != prev.View {
		flags |= hasClass
		buf = append(buf, byte(e.Kind), byte(e.Outcome), byte(e.Cause))
		buf = binary.AppendVarint(buf, int64(e.View))
	}
	if at != prev.At {
		flags |= hasAt
		buf = binary.AppendVarint(buf, (at - prev.At).Microseconds())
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
	if e.Pos.Offset != nextOffset(prev.Pos.Offset) {
		flags |= hasOffset
		buf = binary.AppendVarint(buf, e.Pos.Offset-prev.Pos.Offset)
	}
	if e.Key != prev.Key {
		flags |= hasKey
		buf = binary.AppendVarint(buf, int64(e.Key)-int64(prev.Key))
	}
	buf[flagsAt] = flags
	*prev = *e
	prev.At, prev.Began = at, began
	return buf
}

// decoder reads the events of one block.
type decoder struct {
	rest []byte
	bad  bool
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

// next turns e, the event before, into the next one.
func (d *decoder) next(e *Event) error {
	flags := d.rest[0]
	d.rest = d.rest[1:]
	if flags&hasClass != 0 {
		if len(d.rest) < 3 {
			return errBadEvent
		}
		e.Kind, e.Outcome, e.Cause = Kind(d.rest[0]), Outcome(d.rest[1]), Cause(d.rest[2])
		d.rest = d.rest[3:]
		e.View = View(d.varint())
	}
	if flags&hasAt != 0 {
		e.At += time.Duration(d.varint()) * time.Microsecond
	}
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
		e.Pos.Offset = nextOffset(e.Pos.Offset)
	}
	if flags&hasKey != 0 {
		e.Key += uint32(d.varint())
	}
	if d.bad || flags&^knownFlags != 0 || e.Kind < Send || e.Kind > Fault {
		return errBadEvent
	}
	return nil
}
