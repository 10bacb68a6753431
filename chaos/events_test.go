package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestNodesCountAsWithoutDataUntilTheReplicasAreInSync(t *testing.T) {
	second := func(n int) time.Time { return time.Unix(int64(n), 0) }
	fault := func(do Action, began, restored int, nodes ...string) Record {
		r := Record{Fault: Fault{Do: do}, Nodes: nodes, Began: second(began), Bite: Bite{Confirmed: true}}
		if restored > 0 {
			r.Restored = second(restored)
		}
		return r
	}
	missed := fault(FlipBit, 1, 0, "1")
	missed.Bite.Confirmed = false
	settled := func(r Record) Record {
		r.Fault.Settled = true
		return r
	}
	for name, c := range map[string]struct {
		records []Record
		want    []int
	}{
		"together":               {[]Record{fault(PowerCut, 1, 0, "1", "2", "3")}, []int{3}},
		"overlapping":            {[]Record{fault(Wipe, 1, 5, "1"), fault(Wipe, 4, 9, "2")}, []int{2, 2}},
		"in turn":                {[]Record{fault(Wipe, 1, 3, "1"), fault(Wipe, 4, 9, "2")}, []int{1, 1}},
		"never seen in sync":     {[]Record{fault(PowerCut, 1, 0, "1"), fault(TornWrite, 99, 0, "2")}, []int{2, 2}},
		"settled first":          {[]Record{fault(Wipe, 1, 5, "1"), settled(fault(Wipe, 4, 9, "2"))}, []int{1, 1}},
		"settled in between":     {[]Record{fault(Wipe, 1, 0, "1"), settled(fault(Kill, 3, 0, "3")), fault(Wipe, 4, 9, "2")}, []int{1, 0, 1}},
		"one node twice":         {[]Record{fault(PowerCut, 1, 0, "1"), fault(PowerCut, 2, 0, "1")}, []int{1, 1}},
		"a power cut and a wipe": {[]Record{fault(PowerCut, 1, 0, "1"), fault(Wipe, 2, 0, "2")}, []int{2, 1}},
		"a kill loses nothing":   {[]Record{fault(Kill, 1, 0, "1"), fault(PowerCut, 2, 0, "2")}, []int{0, 1}},
		"nor does a miss":        {[]Record{missed, fault(Wipe, 2, 0, "2")}, []int{0, 1}},
	} {
		if got := nodesWithoutData(c.records); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestASchedulesFaultsAreJudgedInOrderOfTime(t *testing.T) {
	for want, schedule := range map[string][]Fault{
		"needs an earlier fault": {{At: 2, Do: Kill}, {At: 1, Do: Pause, Node: Previous}},
		"an earlier kill":        {{At: 1, Do: Kill}, {At: 2, Do: RollingRestart}},
		"an earlier isolate":     {{At: 1, Do: Isolate}, {At: 2, Do: Reset, Settled: true}},
		"takes no evict":         {{Do: Kill}, {Do: Reset, Evict: true}},
	} {
		if i, err := ValidateSchedule(schedule, []string{"1", "2", "3"}); i != 1 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("fault %d is blamed with %v, want 1 with %q", i, err, want)
		}
	}
}
