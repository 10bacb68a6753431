package tasks

import (
	"math/bits"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const pageIDs = 4096

// page drops its words once it is full.
type page struct {
	words *[pageIDs / 64]uint64
	count int
}

// Set holds message ids, and unbroken runs of them in almost no memory. The zero value is empty.
type Set struct {
	pages map[history.MessageID]*page
	size  int64

	lastKey history.MessageID
	last    *page
}

// Add reports whether id is new.
func (s *Set) Add(id history.MessageID) bool {
	if key := id / pageIDs; s.last == nil || s.lastKey != key {
		if s.pages == nil {
			s.pages = map[history.MessageID]*page{}
		}
		if s.pages[key] == nil {
			s.pages[key] = &page{words: new([pageIDs / 64]uint64)}
		}
		s.lastKey, s.last = key, s.pages[key]
	}
	p, word, bit := s.last, id%pageIDs/64, uint64(1)<<(id%64)
	if p.words == nil || p.words[word]&bit != 0 {
		return false
	}
	p.words[word] |= bit
	s.size++
	if p.count++; p.count == pageIDs {
		p.words = nil
	}
	return true
}

// outside counts the ids that are not in other, which should be the smaller.
func (s *Set) outside(other *Set) int64 {
	n := s.size
	for key, theirs := range other.pages {
		switch ours := s.pages[key]; {
		case ours == nil:
		case ours.words == nil || theirs.words == nil:
			n -= int64(min(ours.count, theirs.count))
		default:
			for i, word := range ours.words {
				n -= int64(bits.OnesCount64(word & theirs.words[i]))
			}
		}
	}
	return n
}
