package tasks

import (
	"slices"
	"sort"
	"time"
)

// maxSpells bounds how far back a wait is traced. One that is longer is understated.
const maxSpells = 1 << 14

// Spells are the times that one worker spent on slow tasks. The zero value has none.
type Spells struct {
	spells []spell
	total  time.Duration
}

type spell struct {
	from, to time.Duration
	// before is the total of the earlier ones.
	before time.Duration
}

// Add takes them in order.
func (s *Spells) Add(from, to time.Duration) {
	if len(s.spells) == maxSpells {
		s.spells = slices.Delete(s.spells, 0, maxSpells/2)
	}
	s.spells = append(s.spells, spell{from, to, s.total})
	s.total += to - from
}

// Since is how much of them lies after t.
func (s *Spells) Since(t time.Duration) time.Duration {
	i := sort.Search(len(s.spells), func(i int) bool { return s.spells[i].to > t })
	if i == len(s.spells) {
		return 0
	}
	return s.total - s.spells[i].before - max(0, t-s.spells[i].from)
}
