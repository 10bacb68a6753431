package batch

import (
	"encoding/binary"
	"math"
)

// cursor reads uncompressed records. After one read fails, all later ones do.
type cursor struct {
	data []byte
	at   int
	bad  bool
}

func (c *cursor) fail() { c.bad, c.at = true, len(c.data) }

func (c *cursor) varlong() int64 {
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		zigzag := int64(c.data[c.at])
		c.at++
		return zigzag>>1 ^ -(zigzag & 1)
	}
	value, n := binary.Varint(c.data[c.at:])
	if n <= 0 {
		c.fail()
		return 0
	}
	c.at += n
	return value
}

// varint refuses padded encodings that clients' 32-bit readers would choke on.
func (c *cursor) varint() int {
	from := c.at
	value := c.varlong()
	if c.at-from > binary.MaxVarintLen32 || value > math.MaxInt32 || value < math.MinInt32 {
		c.fail()
		return 0
	}
	return int(value)
}

func (c *cursor) skip(n int) {
	if n < 0 || n > len(c.data)-c.at {
		c.fail()
		return
	}
	c.at += n
}

func (c *cursor) skipNullable() { c.skip(max(c.varint(), 0)) }

// record passes over one record and checks that its parts add up to its length.
func (c *cursor) record() (offsetDelta int, timestampDelta int64) {
	length := c.varint()
	begin := c.at
	c.skip(1) // attributes
	timestampDelta = c.varlong()
	offsetDelta = c.varint()
	c.skipNullable() // key
	c.skipNullable() // value
	headers := c.varint()
	for ; headers > 0 && !c.bad; headers-- {
		c.skip(c.varint())
		c.skipNullable()
	}
	if headers < 0 || c.at-begin != length {
		c.fail()
	}
	return offsetDelta, timestampDelta
}
