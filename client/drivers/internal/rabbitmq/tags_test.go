package rabbitmq

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFramesSettleExactlyWhatWasAsked(t *testing.T) {
	luck := rand.New(rand.NewPCG(1, 2))
	var tracked tags
	// atNode is what the node holds unsettled.
	atNode, delivered := map[uint64]bool{}, uint64(0)
	for range 2000 {
		for range luck.IntN(4) {
			delivered++
			atNode[delivered] = true
		}
		tracked.see(delivered)
		var asked []uint64
		want := maps.Clone(atNode)
		for range luck.IntN(12) {
			tag := delivered - min(delivered, luck.Uint64N(10))
			asked = append(asked, tag)
			delete(want, tag)
		}
		before := len(atNode)
		upTo, singles, count := tracked.settle(asked)
		for _, tag := range append(slices.Clone(singles), upTo) {
			if tag > 0 && !atNode[tag] {
				t.Fatalf("a frame names %d, which is settled", tag)
			}
		}
		maps.DeleteFunc(atNode, func(tag uint64, _ bool) bool { return tag <= upTo || slices.Contains(singles, tag) })
		if !maps.Equal(atNode, want) || count != before-len(want) {
			t.Fatalf("after settling %d the node holds %v, want %v", count, atNode, want)
		}
	}
}

func TestABatchInOrderTakesOneFrame(t *testing.T) {
	var tracked tags
	tracked.see(5)
	if upTo, singles, _ := tracked.settle([]uint64{3, 1, 2, 5}); upTo != 3 || !slices.Equal(singles, []uint64{5}) {
		t.Errorf("got up to %d, and %v", upTo, singles)
	}
}
