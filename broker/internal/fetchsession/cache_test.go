package fetchsession

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"
)

var dawn = time.Unix(0, 0)

// opened returns a session, after its first fetch, whose value is its id.
func opened(c *Cache[int32], at time.Duration, id int32, size int) *Session[int32] {
	s := c.Open(dawn.Add(at), id, size, false)
	if s != nil {
		s.Value = s.ID
		c.Release(dawn.Add(at), s, size)
	}
	return s
}

func wantFreed(t *testing.T, c *Cache[int32], what string, want ...int32) {
	t.Helper()
	if got := c.TakeFreed(); !slices.Equal(got, want) {
		t.Errorf("%s: freed %v, want %v", what, got, want)
	}
}

func TestOnlyTheNextEpochResumes(t *testing.T) {
	c := NewCache[int32](1, 10)
	s := opened(c, 0, 7, 1)
	for _, step := range []struct {
		id, epoch          int32
		byTopicID, release bool
		want               error
	}{
		{8, 1, false, false, kerr.FetchSessionIDNotFound},
		{7, 2, false, false, kerr.InvalidFetchSessionEpoch},
		{7, 1, true, false, kerr.FetchSessionTopicIDError},
		{7, 1, false, true, nil},
		{7, 1, false, false, kerr.InvalidFetchSessionEpoch},
		{7, 2, false, false, nil},
		{7, 3, false, true, kerr.InvalidFetchSessionEpoch}, // the last fetch has not ended
		{7, 3, false, true, nil},
	} {
		if _, err := c.Resume(step.id, step.epoch, step.byTopicID); !errors.Is(err, step.want) {
			t.Fatalf("%+v: got %v", step, err)
		}
		if step.release {
			c.Release(dawn, s, 1)
		}
	}
	s.nextEpoch = math.MaxInt32
	if _, err := c.Resume(7, math.MaxInt32, false); err != nil || s.nextEpoch != 1 {
		t.Errorf("after the last epoch comes %d, %v", s.nextEpoch, err)
	}
}

func TestEviction(t *testing.T) {
	c := NewCache[int32](2, 100)
	opened(c, 0, 1, 50)
	opened(c, time.Second, 2, 5)
	if opened(c, time.Second, 3, 5) != nil || opened(c, time.Second, 3, 101) != nil {
		t.Error("a session got in that is no larger than those in use, or larger than the cache")
	}
	wantFreed(t, c, "refusals")
	opened(c, time.Second, 4, 6)
	wantFreed(t, c, "a larger session", 2)
	opened(c, yieldAfter, 5, 1)
	wantFreed(t, c, "a small session when a large one is idle", 1)
	opened(c, yieldAfter, 6, 100)
	wantFreed(t, c, "a session that needs the whole cache", 5, 4)
}

func TestSessionsEndWhenIdleEmptyOrTooLarge(t *testing.T) {
	c := NewCache[int32](10, 10)
	opened(c, 0, 1, 1)
	emptied, grown := opened(c, 0, 2, 1), opened(c, 0, 3, 1)
	for _, id := range []int32{2, 3} {
		if _, err := c.Resume(id, 1, false); err != nil {
			t.Fatal(err)
		}
	}
	c.Expire(dawn.Add(IdleTimeout - 1))
	wantFreed(t, c, "too early")
	c.Expire(dawn.Add(IdleTimeout))
	wantFreed(t, c, "beside two long polls", 1)
	c.Release(dawn, emptied, 0)
	c.Release(dawn, grown, 11)
	wantFreed(t, c, "after the polls", 2, 3)
}

func TestCacheKeepsItsBoundsAndFreesEachSessionOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const slots, maxSize = 4, 20
		c, now := NewCache[*bool](slots, maxSize), dawn // a value says whether it was freed
		var all, busy []*Session[*bool]
		id, size := rapid.Int32Range(0, 6), rapid.IntRange(0, 12)
		t.Repeat(map[string]func(*rapid.T){
			"open": func(t *rapid.T) {
				if s := c.Open(now, id.Draw(t, "id"), size.Draw(t, "size"), false); s != nil {
					s.Value, all, busy = new(bool), append(all, s), append(busy, s)
				}
			},
			"resume": func(t *rapid.T) {
				if s, err := c.Resume(id.Draw(t, "id"), rapid.Int32Range(1, 2).Draw(t, "epoch"), false); err == nil {
					busy = append(busy, s)
				}
			},
			"release": func(t *rapid.T) {
				if len(busy) > 0 {
					c.Release(now, busy[0], size.Draw(t, "size"))
					busy = busy[1:]
				}
			},
			"close": func(t *rapid.T) { c.Close(id.Draw(t, "id")) },
			"wait": func(*rapid.T) {
				now = now.Add(yieldAfter)
				c.Expire(now)
			},
			"": func(t *rapid.T) {
				for _, freed := range c.TakeFreed() {
					if *freed {
						t.Fatal("a session was freed twice")
					}
					*freed = true
				}
				total := 0
				for _, s := range all {
					open := c.byID[s.ID] == s
					if *s.Value == (open || slices.Contains(busy, s)) || s.ID <= 0 {
						t.Fatalf("%+v: open %v, freed %v", s, open, *s.Value)
					}
					if open {
						total += s.size
					}
				}
				if len(c.byID) > slots || total > maxSize || total != c.size {
					t.Fatalf("%d sessions of size %d, counted as %d", len(c.byID), total, c.size)
				}
			},
		})
	})
}
