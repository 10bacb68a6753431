package brokertest

import (
	"context"
	"errors"
	"testing"
)

func TestMoveLeaderIsKnownToEveryNodeAndLosesNothing(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	for _, to := range []string{"2", "3", "3", "1"} {
		f.writeToLeaderOnly(to)
		must(t, f.MoveLeader(f.ctx, topic, 0, to))
		for _, node := range f.Nodes() {
			wantList(t, []string{nameOf(f.metadata(node).Topics[0].Partitions[0].Leader), f.leader()}, to, to)
		}
	}
	wantList(t, f.log(), "2", "3", "3", "1")
	f.do(f.Kill, "2")
	wantList(t, f.settledInSync(), "1", "3")
	wantError(t, f.MoveLeader(f.ctx, topic, 0, "2"), "the replicas in sync are")
}

func TestControllerIsTheOneThatClientsAreToldOf(t *testing.T) {
	f := newFixture(t)
	first, err := f.Controller(f.ctx)
	must(t, err)
	wantList(t, []string{nameOf(f.metadata(f.others(first)[0]).ControllerID)}, first)
	f.do(f.Kill, first)
	second, err := f.Controller(f.ctx)
	must(t, err)
	for _, node := range f.others(first) {
		wantList(t, []string{nameOf(f.metadata(node).ControllerID)}, second)
	}
}

func TestAWaitSaysWhatWasMissing(t *testing.T) {
	f := newFixture(t)
	_, err := f.Leader(f.ctx, "absent", 0)
	wantError(t, err, `there is no topic "absent"`)
	_, err = f.InSync(f.ctx, topic, 1)
	wantError(t, err, "has partitions 0 to 0, and no 1")

	f.do(f.Kill, "1", "2")
	ctx, cancel := context.WithTimeout(f.ctx, moment)
	defer cancel()
	_, err = f.Leader(ctx, topic, 0)
	wantError(t, err, "waiting for a leader of orders/0: no majority")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not wrap the context's error", err)
	}
}
