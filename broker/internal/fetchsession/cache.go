// Package fetchsession owns the rules of fetch sessions (KIP-227): which
// sessions a node keeps, and which of a session's partitions a fetch has to read
// and to mention. It does no I/O, takes no lock and reads no clock.
package fetchsession

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// The epochs of a full fetch. Any other builds on the fetch before it.
const (
	OpeningEpoch = 0
	ClosingEpoch = -1
)

const (
	// IdleTimeout is how long a session outlives its last fetch.
	IdleTimeout = 2 * time.Minute
	// yieldAfter is how long a session must have been idle to lose its place to one that is no larger.
	yieldAfter = 30 * time.Second
)

// Session is one client's place in a Cache. From Open or Resume until Release
// it is busy, and its Value belongs to the fetch in progress.
type Session[V any] struct {
	ID    int32
	Value V

	nextEpoch     int32
	byTopicID     bool
	size          int
	lastUsed      time.Time
	busy, dropped bool
}

// Cache holds a bounded number of sessions, of a bounded total size.
type Cache[V any] struct {
	slots, maxSize int
	size           int
	byID           map[int32]*Session[V]
	freed          []V
}

// NewCache returns an empty cache.
func NewCache[V any](slots, maxSize int) *Cache[V] {
	return &Cache[V]{slots: slots, maxSize: maxSize, byID: map[int32]*Session[V]{}}
}

// Open returns a new session, or nil if there is no room for it. Its id is the
// first free one from the suggestion, which should be random so that a client
// cannot mistake it for a session that it had before a restart.
func (c *Cache[V]) Open(now time.Time, suggestedID int32, size int, byTopicID bool) *Session[V] {
	if size == 0 || !c.makeRoom(now, size) {
		return nil
	}
	id := max(suggestedID, 1)
	for c.byID[id] != nil {
		id = successor(id)
	}
	s := &Session[V]{ID: id, nextEpoch: 1, byTopicID: byTopicID, size: size, lastUsed: now, busy: true}
	c.byID[id], c.size = s, c.size+size
	return s
}

func successor(n int32) int32 { return n%math.MaxInt32 + 1 }

// makeRoom evicts nothing unless it succeeds. A session in use yields only to a
// larger one, which saves more, so two clients never keep evicting each other.
func (c *Cache[V]) makeRoom(now time.Time, size int) bool {
	sessions, total := len(c.byID)+1, c.size+size
	if sessions <= c.slots && total <= c.maxSize {
		return true
	}
	worth := func(s *Session[V]) int {
		if !s.busy && now.Sub(s.lastUsed) >= yieldAfter {
			return 0
		}
		return s.size
	}
	var victims []*Session[V]
	for _, s := range c.byID {
		if worth(s) < size {
			victims = append(victims, s)
		}
	}
	slices.SortFunc(victims, func(a, b *Session[V]) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), a.lastUsed.Compare(b.lastUsed), cmp.Compare(a.ID, b.ID))
	})
	for i, s := range victims {
		if sessions, total = sessions-1, total-s.size; sessions <= c.slots && total <= c.maxSize {
			for _, s := range victims[:i+1] {
				c.Close(s.ID)
			}
			return true
		}
	}
	return false
}

// Resume returns the session for an incremental fetch. A refusal changes nothing.
func (c *Cache[V]) Resume(id, epoch int32, byTopicID bool) (*Session[V], error) {
	s := c.byID[id]
	switch {
	case s == nil:
		return nil, kerr.FetchSessionIDNotFound
	case epoch != s.nextEpoch || s.busy: // nobody who lacks the last reply can build on it
		return nil, kerr.InvalidFetchSessionEpoch
	case byTopicID != s.byTopicID:
		return nil, kerr.FetchSessionTopicIDError
	}
	s.nextEpoch, s.busy = successor(epoch), true
	return s, nil
}

// Release ends a fetch, after which the session has the given size. One that
// has become empty, or has outgrown the cache, is closed.
func (c *Cache[V]) Release(now time.Time, s *Session[V], size int) {
	s.busy, s.lastUsed = false, now
	if s.dropped {
		c.freed = append(c.freed, s.Value)
		return
	}
	c.size, s.size = c.size-s.size+size, size
	if size == 0 || c.size > c.maxSize {
		c.Close(s.ID)
	}
}

// Close forgets a session, if there is one. A fetch in progress carries on.
func (c *Cache[V]) Close(id int32) {
	s := c.byID[id]
	if s == nil {
		return
	}
	delete(c.byID, id)
	c.size, s.dropped = c.size-s.size, true
	if !s.busy {
		c.freed = append(c.freed, s.Value)
	}
}

// Expire closes the sessions that have been idle for IdleTimeout.
func (c *Cache[V]) Expire(now time.Time) {
	for id, s := range c.byID {
		if !s.busy && now.Sub(s.lastUsed) >= IdleTimeout {
			c.Close(id)
		}
	}
}

// TakeFreed returns, once each, the values of closed sessions that no fetch uses any more.
func (c *Cache[V]) TakeFreed() (freed []V) {
	freed, c.freed = c.freed, nil
	return freed
}
