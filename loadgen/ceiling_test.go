package loadgen

import (
	"testing"
	"time"
)

func TestAGovernorSavesUpASecondAtMost(t *testing.T) {
	g := newGovernor(200, share{count: 1, total: 2})
	if first, second := g.admit(0), g.admit(0); first != 0 || second != 10*time.Millisecond {
		t.Fatalf("the first two may go at %v and %v", first, second)
	}
	burst := 0
	for g.admit(time.Minute) <= time.Minute {
		burst++
	}
	if burst != 101 {
		t.Errorf("after a stall of a minute, %d go at once", burst)
	}
}
