package tasks

import (
	"math"
	"testing"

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
