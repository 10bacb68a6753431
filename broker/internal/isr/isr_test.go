package isr

import (
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

const maxLag = 10 * time.Second

var began = time.Unix(0, 0)

func life(id int32) controller.Life { return controller.Life{ID: id, Epoch: 5} }
func live(l controller.Life) bool   { return l == life(l.ID) }

func state(version int32, inSync ...int32) controller.Partition {
	return controller.Partition{Leader: 1, Version: version, Replicas: []int32{1, 2, 3}, InSync: inSync}
}

// leader took over with ten records, and needs two replicas to commit.
func leader(inSync ...int32) *Leader {
	return NewLeader(controller.PartitionID{}, state(0, inSync...), 2, maxLag, 10, began)
}

func wantCommittable(t *testing.T, l *Leader, want int64) {
	t.Helper()
	if got := l.Committable(100); got != want {
		t.Fatalf("committable up to %d, want %d", got, want)
	}
}

func TestTheSlowestInSyncReplicaHoldsTheWatermark(t *testing.T) {
	l := leader(1, 2, 3)
	l.Fetched(life(2), 0, 50)
	wantCommittable(t, l, unknown)
	l.Fetched(life(3), 0, 20)
	wantCommittable(t, l, 20)
	l.Fetched(controller.Life{ID: 3, Epoch: 4}, 0, 90)
	wantCommittable(t, l, 20)
	l.Update(state(1, 1, 2))
	wantCommittable(t, l, 50)
	l.Update(state(2, 1))
	wantCommittable(t, l, unknown)
}

func TestALaggardCountsUntilTheControllerHasRemovedIt(t *testing.T) {
	l := leader(1, 2, 3)
	l.Fetched(life(3), 0, 10)
	// Follower 2 is always a step behind a busy leader, which is not lag.
	for second := range int64(12) {
		l.Fetched(life(2), 0, 20+second)
		if asked := l.Review(Log{10, 21 + second}, live, began.Add(time.Duration(second)*time.Second)); asked != (second == 11) {
			t.Fatalf("after %d s, pending is %+v", second, l.Pending())
		}
	}
	if !slices.Equal(l.Pending().Remove, []int32{3}) {
		t.Fatalf("asked for %+v", l.Pending())
	}
	wantCommittable(t, l, 10)
	l.Update(state(1, 1, 2))
	wantCommittable(t, l, 31)
	if l.Review(Log{10, 32}, live, began.Add(12*time.Second)) {
		t.Errorf("the laggard is asked back though it has not moved: %+v", l.Pending())
	}
}

func TestAnIdleFollowerAndOneWhoseLeaderStoodStillDoNotLag(t *testing.T) {
	l := leader(1, 2, 3)
	l.Fetched(life(2), 0, 10)
	l.Fetched(life(3), 0, 10)
	idle := l.Review(Log{10, 10}, live, began.Add(time.Hour)) || l.Review(Log{10, 11}, live, began.Add(2*time.Hour))
	l.Excuse(began.Add(3 * time.Hour))
	if idle || l.Review(Log{10, 11}, live, began.Add(3*time.Hour)) {
		t.Errorf("asked for %+v", l.Pending())
	}
}

func TestAFollowerJoinsOnlyWithAllThatMayBeCommitted(t *testing.T) {
	for name, tc := range map[string]struct {
		life               controller.Life
		end, highWatermark int64
		joins              bool
	}{
		"caught up":                      {life(3), 15, 15, true},
		"below the high watermark":       {life(3), 14, 15, false},
		"below the start of the epoch":   {life(3), 9, 5, false},
		"in a life that has since ended": {controller.Life{ID: 3, Epoch: 4}, 20, 15, false},
	} {
		l := leader(1, 2)
		l.Fetched(tc.life, 0, tc.end)
		if joins := l.Review(Log{tc.highWatermark, 20}, live, began); joins != tc.joins {
			t.Errorf("%s: joins is %v", name, joins)
		}
	}
}

func TestAJoinerCountsFromTheMomentThatItIsAskedFor(t *testing.T) {
	l := leader(1, 2)
	l.Fetched(life(2), 0, 30)
	l.Fetched(life(3), 0, 20)
	l.Review(Log{20, 30}, live, began)
	wantCommittable(t, l, 20)
	l.Answered(&controller.InSyncChange{})
	wantCommittable(t, l, 20)
	l.Answered(l.Pending())
	wantCommittable(t, l, 30)
}

func TestAFetchThatWasOvertakenChangesNothing(t *testing.T) {
	l := leader(1, 2)
	l.Fetched(life(2), 0, 30)
	l.Fetched(life(2), 0, 20)
	wantCommittable(t, l, 30)
}

func TestAFollowerJoinsOnlyOnceItHasDroppedWhatWasDeleted(t *testing.T) {
	l := leader(1, 2)
	l.Deleted(5)
	for _, start := range []int64{4, 5} {
		l.Fetched(life(3), start, 20)
		if joins := l.Review(Log{20, 20}, live, began); joins != (start == 5) {
			t.Errorf("starting at %d, joins is %v", start, joins)
		}
	}
}
