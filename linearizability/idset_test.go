package linearizability

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestIDSetBehavesAsAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var a, b idSet
	inA, inB := map[history.MessageID]bool{}, map[history.MessageID]bool{}
	for range 200 {
		set, model := &a, inA
		if rng.IntN(3) == 0 {
			set, model = &b, inB
		}
		first := history.NewMessageID(rng.Uint32N(3), rng.Uint64N(5*chunkIDs))
		for id := range history.MessageID(rng.IntN(chunkIDs / 2)) {
			if added := set.add(first + id); added == model[first+id] {
				t.Fatalf("adding %v reported new=%v", first+id, added)
			}
			model[first+id] = true
		}
	}
	if a.size != int64(len(inA)) {
		t.Errorf("size is %d, want %d", a.size, len(inA))
	}
	maps.DeleteFunc(inA, func(id history.MessageID, _ bool) bool { return inB[id] })
	if got, want := slices.Collect(a.without(&b)), slices.Sorted(maps.Keys(inA)); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the difference has %d ids, want %d", len(got), len(want))
	}
}

func TestAnUnbrokenRunKeepsNoBitmap(t *testing.T) {
	var s idSet
	for id := range history.MessageID(10 * chunkIDs) {
		s.add(id)
	}
	for key, c := range s.chunks {
		if c != fullChunk {
			t.Errorf("chunk %d is still allocated", key)
		}
	}
}
