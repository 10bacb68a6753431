package batch

import (
	"encoding/binary"
	"math"
)

// The functions here take a position in uncompressed records, and return the one after
// what they read. A failure returns broken, from which every later read fails too.
const broken = math.MaxInt

func varlong(data []byte, at int) (value int64, next int) {
	if at >= len(data) {
		return 0, broken
	} else if data[at] < 0x80 {
		return int64(unzigzag(int(data[at]))), at + 1
	}
	value, n := binary.Varint(data[at:])
	if n <= 0 {
		return 0, broken
	}
	return value, at + n
}

func unzigzag(n int) int { return n>>1 ^ -(n & 1) }

// varint refuses padded encodings that clients' 32-bit readers would choke on.
func varint(data []byte, at int) (value, next int) {
	switch {
	case at < len(data) && data[at] < 0x80:
		return unzigzag(int(data[at])), at + 1
	case at < len(data)-1 && data[at+1] < 0x80:
		return unzigzag(int(data[at]&0x7f) | int(data[at+1])<<7), at + 2
	}
	long, next := varlong(data, at)
	if next-at > binary.MaxVarintLen32 || long > math.MaxInt32 || long < math.MinInt32 {
		return 0, broken
	}
	return int(long), next
}

func skip(data []byte, at, n int) int {
	if n < 0 || n > len(data)-at {
		return broken
	}
	return at + n
}

// cursor reads uncompressed records. After one read fails, all later ones do.
type cursor struct {
	data []byte
	at   int
	bad  bool
}

func (c *cursor) fail() { c.bad, c.at = true, len(c.data) }

func (c *cursor) moveTo(next int) {
	if c.at = next; next == broken {
		c.fail()
	}
}

func (c *cursor) varlong() int64 {
	value, next := varlong(c.data, c.at)
	c.moveTo(next)
	return value
}

func (c *cursor) varint() int {
	value, next := varint(c.data, c.at)
	c.moveTo(next)
	return value
}

func (c *cursor) skip(n int) { c.moveTo(skip(c.data, c.at, n)) }

// record passes over one record and checks that its parts add up to its length. It runs for
// every record that is produced, and so keeps its position in a register and not in c.
func (c *cursor) record() (offsetDelta int, timestampDelta int64) {
	data := c.data
	length, begin := varint(data, c.at)
	timestampDelta, at := varlong(data, skip(data, begin, 1)) // after the attributes
	offsetDelta, at = varint(data, at)
	keyBytes, at := varint(data, at)
	valueBytes, at := varint(data, skip(data, at, max(keyBytes, 0)))
	headers, at := varint(data, skip(data, at, max(valueBytes, 0)))
	for ; headers > 0 && at != broken; headers-- {
		keyBytes, at = varint(data, at)
		valueBytes, at = varint(data, skip(data, at, keyBytes))
		at = skip(data, at, max(valueBytes, 0))
	}
	if c.moveTo(at); headers < 0 || at-begin != length {
		c.fail()
	}
	return offsetDelta, timestampDelta
}
