package loadgen

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func withGroups(w Workload) Workload {
	w.Groups = &Groups{Prefix: "run", SessionTimeout: time.Second, CommitInterval: time.Second}
	return w
}

func TestEachTopicHasItsOwnGroupsWhileThereAreClientsEnough(t *testing.T) {
	for topics, want := range map[int]int{1: 2, 32: 64, 1000: 64} {
		w := withGroups(small())
		w.Topics, w.Subscriptions, w.Consumers = topics, 2, 4
		if names := slices.Compact(slices.Sorted(slices.Values(w.GroupNames()))); len(names) != want {
			t.Errorf("%d topics make %d groups, want %d", topics, len(names), want)
		}
		for _, r := range w.routes() {
			var covered []int32
			for _, c := range r.cohorts {
				covered = append(covered, c.topics...)
			}
			if !slices.Equal(covered, r.topics) || len(covered) != topics {
				t.Errorf("of %d topics, a subscription's groups read %v", topics, covered)
			}
		}
	}
}

func TestMishapsAreSeededAndEveryJoinHasItsLeave(t *testing.T) {
	w := small()
	w.Subscriptions, w.Crashes, w.Rebalances, w.Zombies = 3, 5, 6, 2
	plan := planMishaps(&w)
	var kinds [mishapKinds]int
	var rebalanced []int
	for i, m := range plan {
		if kinds[m.kind]++; m.kind == rebalancing {
			rebalanced = append(rebalanced, m.subscription)
		}
		if m.at < w.Warmup || m.at >= w.Warmup+w.Duration || i > 0 && m.at < plan[i-1].at {
			t.Errorf("mishap %d is at %v", i, m.at)
		}
	}
	if kinds != [mishapKinds]int{5, 6, 2} || !slices.Equal(rebalanced, []int{3, 3, 2, 2, 1, 1}) || !reflect.DeepEqual(plan, planMishaps(&w)) {
		t.Errorf("the plan is %v", plan)
	}
	if w.Seed++; reflect.DeepEqual(plan, planMishaps(&w)) {
		t.Error("the seed changes nothing")
	}
}

func TestASystemWithoutGroupsIsRefusedByName(t *testing.T) {
	w := withGroups(small())
	h, err := history.NewWriter(io.Discard, history.Header{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.Context(), newMemoryLog(w), w, h, io.Discard); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
