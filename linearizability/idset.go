package linearizability

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	chunkBits = 14
	chunkIDs  = 1 << chunkBits
)

type chunk struct {
	words [chunkIDs / 64]uint64
	count int
}

// fullChunk stands in for every chunk that has filled up. It is never written.
var fullChunk = func() *chunk {
	c := &chunk{count: chunkIDs}
	for i := range c.words {
		c.words[i] = ^uint64(0)
	}
	return c
}()

// idSet is a bitmap of message ids. Unbroken runs take almost no memory, so a
// healthy history of any length fits. The zero value is empty.
type idSet struct {
	chunks map[history.MessageID]*chunk
	size   int64

	// Ids come in runs, so the chunk used last spares most map lookups.
	lastKey history.MessageID
	last    *chunk
}

func (s *idSet) find(key history.MessageID) *chunk {
	if s.last == nil || s.lastKey != key {
		s.lastKey, s.last = key, s.chunks[key]
	}
	return s.last
}

func (s *idSet) has(id history.MessageID) bool {
	c := s.find(id >> chunkBits)
	return c != nil && c.words[id%chunkIDs/64]&(1<<(id%64)) != 0
}

// add reports whether id is new.
func (s *idSet) add(id history.MessageID) bool {
	if s.has(id) {
		return false
	}
	if s.last == nil {
		s.replaceLast(new(chunk))
	}
	s.last.words[id%chunkIDs/64] |= 1 << (id % 64)
	s.last.count++
	s.size++
	if s.last.count == chunkIDs {
		s.replaceLast(fullChunk)
	}
	return true
}

func (s *idSet) replaceLast(c *chunk) {
	if s.chunks == nil {
		s.chunks = map[history.MessageID]*chunk{}
	}
	s.chunks[s.lastKey], s.last = c, c
}

// without yields, in ascending order, the ids that are in none of the others.
func (s *idSet) without(others ...*idSet) iter.Seq[history.MessageID] {
	return func(yield func(history.MessageID) bool) {
		for _, key := range slices.Sorted(maps.Keys(s.chunks)) {
			words := s.chunks[key].words
			for _, other := range others {
				if c := other.chunks[key]; c != nil {
					for i := range words {
						words[i] &^= c.words[i]
					}
				}
			}
			for i, word := range words {
				for ; word != 0; word &= word - 1 {
					if !yield(key<<chunkBits | history.MessageID(i*64+bits.TrailingZeros64(word))) {
						return
					}
				}
			}
		}
	}
}
