package tasks

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestEveryRunOfTasksHasItsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := Mix{Seed: rapid.Uint64().Draw(t, "seed"), Priorities: rapid.Uint32Range(1, 10).Draw(t, "priorities"), Poison: rapid.Float64Range(0.001, 1).Draw(t, "share")}
		n, found := rapid.Uint64Range(1, 3000).Draw(t, "tasks"), 0.0
		for sequence := range n {
			id, priority := m.Identify(2*m.Priorities, sequence)
			if m.Priority(id) != priority || m.Dense(id) != history.NewMessageID(2, sequence) || m.IsSlow(id) {
				t.Fatalf("%v, of priority %d, has priority %d and is %v without", id, priority, m.Priority(id), m.Dense(id))
			}
			if m.IsPoison(id) {
				found++
			}
		}
		if want := float64(n) * m.Poison; math.Abs(found-want) > 2 {
			t.Fatalf("%v are poison, want %v", found, want)
		}
	})
}

func TestSetsAgreeWithMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fill := func() (*Set, map[history.MessageID]bool) {
			set, model := &Set{}, map[history.MessageID]bool{}
			for range 2 {
				from := history.MessageID(rapid.IntRange(0, pageIDs).Draw(t, "from"))
				for id := range history.MessageID(rapid.SampledFrom([]int{0, 70, 2 * pageIDs}).Draw(t, "length")) {
					if set.Add(from+id) == model[from+id] {
						t.Fatalf("adding %d, which was there: %v", from+id, model[from+id])
					}
					model[from+id] = true
				}
			}
			return set, model
		}
		a, inA := fill()
		b, inB := fill()
		for id := range inB {
			delete(inA, id)
		}
		if got := a.outside(b); got != int64(len(inA)) {
			t.Fatalf("%d are in the first alone, want %d", got, len(inA))
		}
	})
}

func TestACrashCanEarnADeadLetterThatNoWorkerFailed(t *testing.T) {
	b := NewBook(Mix{Priorities: 1}, 2)
	b.Bury(7, 0)
	for _, wantEarned := range []int{0, 0, 1} {
		if a := b.Account(); len(a.Earned) != wantEarned || len(a.Early) != 1-wantEarned {
			t.Fatalf("after %d upsets the account is %+v", b.upsets, a)
		}
		b.Upset(1)
	}
}

func TestATaskThatSucceedsAsItIsBuriedIsNoEarlyDeadLetter(t *testing.T) {
	b, running := NewBook(Mix{Priorities: 1}, 3), []Attempt{{ID: 7, Redeliveries: 2}}
	b.Begin(running)
	b.Bury(7, 0)
	if b.End(running, 0); len(b.Account().Earned) != 1 {
		t.Errorf("the account is %+v", b.Account())
	}
}

func TestOnlyTheSpellsDuringAWaitCount(t *testing.T) {
	var s Spells
	s.Add(10, 20)
	s.Add(50, 80)
	for since, want := range map[time.Duration]time.Duration{0: 40, 14: 36, 20: 30, 79: 1, 80: 0} {
		if got := s.Since(since); got != want {
			t.Errorf("since %d: got %d, want %d", since, got, want)
		}
	}
}

func TestPoisonIsDiscardedSoonerIfTheSystemCountsPastTheLimit(t *testing.T) {
	for redeliveries, want := range map[int]int64{3: 6, 0: 60} {
		b := NewBook(Mix{Priorities: 1, Poison: 1}, 3)
		for range 100 {
			attempt := []Attempt{{Redeliveries: redeliveries}}
			b.Begin(attempt)
			b.End(attempt, 0)
		}
		if a := b.Account(); a.HandedBack != want || len(a.Discarded) != 1 {
			t.Errorf("with a count of %d the account is %+v, want %d handed back", redeliveries, a, want)
		}
	}
}
