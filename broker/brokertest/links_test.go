package brokertest

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAnIsolatedLeaderIsReplacedAndDropsItsTail(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("kept")
	old := f.leader()
	client := f.client(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	defer client.Close()
	// The client has to know the way before the others can tell it of a new one.
	must(t, client.ProduceSync(f.ctx, kgo.StringRecord("")).FirstErr())
	f.do(f.Isolate, old)
	must(t, client.ProduceSync(f.ctx, kgo.StringRecord("lost")).FirstErr())
	if f.leader() == old {
		t.Fatal("the isolated node is still given as the leader")
	}
	wantList(t, f.settledInSync(), f.others(old)...)
	must(t, f.Heal(f.ctx))
	wantList(t, f.settledInSync(), "1", "2", "3")
	must(t, f.MoveLeader(f.ctx, topic, 0, old))
	wantList(t, f.log(), "kept")
}

func TestOneBlockedLinkHoldsUpAcksAllUntilItIsRestored(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	leader := f.leader()
	follower := f.others(leader)[0]
	client := f.client()
	defer client.Close()
	must(t, client.ProduceSync(f.ctx, kgo.StringRecord("a")).FirstErr())
	for _, l := range [][2]string{{leader, follower}, {follower, leader}} {
		must(t, f.Block(f.ctx, l[0], l[1], true))
		acknowledged := make(chan error, 1)
		client.Produce(f.ctx, kgo.StringRecord("b"), func(_ *kgo.Record, err error) { acknowledged <- err })
		ctx, cancel := context.WithTimeout(f.ctx, moment)
		err := client.Flush(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("the write ended across the blocked link %v: %v", l, <-acknowledged)
		}
		must(t, f.Block(f.ctx, l[0], l[1], false))
		must(t, <-acknowledged)
	}
	wantList(t, f.log(), "a", "b", "b")
}
