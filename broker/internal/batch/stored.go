package batch

import (
	"errors"
	"fmt"
)

// Record is a record without its headers. A nil key or value is null.
type Record struct {
	Offset, Timestamp int64
	Key, Value        []byte
}

// storedRecord also has what it takes to write the record again.
type storedRecord struct {
	Record
	attributes byte
	// ownTimestamp is the producer's, which LogAppendTime hides.
	ownTimestamp int64
	// rest is the encoding of everything after the timestamp.
	rest []byte
}

// stored reads the next record of b.
func (c *cursor) stored(b Batch) (r storedRecord) {
	length := c.varint()
	begin := c.at
	if c.skip(length); c.bad || length == 0 {
		c.fail()
		return r
	}
	fields := cursor{data: c.data[begin:c.at], at: 1}
	r.attributes = fields.data[0]
	r.ownTimestamp = b.int64(atBaseTimestamp) + fields.varlong()
	if r.Timestamp = r.ownTimestamp; b.has(logAppendTimeBit) {
		r.Timestamp = b.MaxTimestamp()
	}
	r.rest = fields.data[fields.at:]
	r.Offset = b.BaseOffset() + int64(fields.varint())
	r.Key = fields.nullable()
	r.Value = fields.nullable()
	if fields.bad {
		c.fail()
	}
	return r
}

func (c *cursor) nullable() []byte {
	length := c.varint()
	if length < 0 {
		return nil
	}
	begin := c.at
	c.skip(length)
	return c.data[begin:c.at:c.at]
}

// Records calls visit with each record of a stored batch until it returns false.
// Keys and values last only as long as the call.
func (in *Inspector) Records(b Batch, visit func(Record) bool) error {
	return in.eachStored(b, func(r storedRecord) bool { return visit(r.Record) })
}

func (in *Inspector) eachStored(b Batch, visit func(storedRecord) bool) error {
	c := cursor{data: b[HeaderBytes:]}
	if b.Codec() != Uncompressed {
		in.slots <- struct{}{}
		defer func() { <-in.slots }()
		f := in.inflaters.Get().(*inflater)
		defer in.inflaters.Put(f)
		if err := f.inflate(b.Codec(), c.data); errors.Is(err, errInflatesTooFar) {
			return err // Compaction can lengthen a sound batch.
		} else if err != nil {
			return fmt.Errorf("%w: its records cannot be decompressed: %w", ErrDamaged, err)
		}
		c.data = f.out
	}
	for i := range b.RecordCount() {
		r := c.stored(b)
		if c.bad {
			return fmt.Errorf("%w: record %d is missing or malformed", ErrDamaged, i)
		}
		if !visit(r) {
			break
		}
	}
	return nil
}

// Stamp is a record's offset and timestamp.
type Stamp struct{ Offset, Timestamp int64 }

// FirstAtOrAfter finds the first record of a stored batch whose offset and
// timestamp are both at least those of floor. A marker counts as a record, as in Kafka.
func (in *Inspector) FirstAtOrAfter(b Batch, floor Stamp) (first Stamp, found bool, err error) {
	err = in.Records(b, func(r Record) bool {
		first = Stamp{r.Offset, r.Timestamp}
		found = first.Offset >= floor.Offset && first.Timestamp >= floor.Timestamp
		return !found
	})
	return first, found, err
}
