package group

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

func TestOffsetsOfOutsidersExpireOneByOne(t *testing.T) {
	b := newBench(t)
	b.must(b.commit(outsider, t0, 1))
	b.pass(retention / 2)
	b.must(b.commit(outsider, u0, 2))
	b.failOver()
	b.pass(retention/2 - 1)
	b.wantOffset(t0, 1)
	b.pass(check)
	b.wantOffset(t0, -1)
	b.wantOffset(u0, 2)
	b.pass(retention / 2)
	b.wantGroup("", 0)
}

func TestSubscribedOffsetsLastUntilTheGroupHasLongBeenEmpty(t *testing.T) {
	b := newBench(t)
	c := b.consumer("t")
	b.form(c)
	b.must(b.commit(c.Claim, t0, 1))
	b.must(b.commit(c.Claim, u0, 2))
	c.beatFor(2 * retention)
	b.wantOffset(t0, 1)
	b.wantOffset(u0, -1)
	b.must(c.leave())
	b.pass(retention - 1)
	b.failOver()
	b.wantOffset(t0, 1)
	b.pass(check)
	b.wantGroup("", 0)
	if left := compacted(b.log); len(left) > 0 {
		t.Errorf("compaction would leave %v", left)
	}
}

func TestUnreadableSubscriptionKeepsEveryOffset(t *testing.T) {
	b := newBench(t)
	c := b.consumer()
	c.request.Protocols[0].Metadata = []byte{0, 0, 0, 0, 0, 9}
	b.form(c)
	b.must(b.commit(c.Claim, t0, 1))
	c.beatFor(2 * retention)
	b.wantOffset(t0, 1)
}

func TestClientsOwnRetentionCounts(t *testing.T) {
	b := newBench(t)
	for p, millis := range map[Partition]int64{t0: 1000, u0: math.MaxInt64} {
		b.step(func(step *coordinator.Step) {
			b.m.Commit(step, Commit{Claim: outsider, RetentionMillis: millis, Offsets: []Offset{{Partition: p, Position: Position{Offset: 5}}}})
		})
	}
	b.failOver()
	b.pass(check)
	b.wantOffset(t0, -1)
	b.pass(100 * retention)
	b.wantOffset(u0, 5)
}

func TestOpenTransactionHoldsOffExpiry(t *testing.T) {
	b := newBench(t)
	b.must(b.commit(outsider, t0, 1))
	b.must(b.commitAs(outsider, 7, t0, 2))
	b.pass(2 * retention)
	b.failOver()
	b.wantOffset(t0, 1)
	b.want(b.m.FetchAll("g", true)[0].Err, kerr.UnstableOffsetCommit)
	b.mark(7, coordinator.Committed)
	b.wantOffset(t0, 2)
	b.pass(check)
	b.wantGroup("", 0)
}

func TestNewTopicInheritsNoOffset(t *testing.T) {
	for name, notice := range map[string]func(*bench){
		"while loaded":   func(b *bench) { b.step(b.m.TopicsDeleted); b.pass(0) },
		"while unloaded": (*bench).failOver,
	} {
		b := newBench(t)
		b.must(b.commit(outsider, t0, 1))
		b.must(b.commit(outsider, u0, 2))
		b.createTopic("t")
		b.wantOffset(t0, -1)
		notice(b)
		if kept := b.replay(b.log).groups["g"].offsets; len(kept) != 1 || kept[u0].Offset != 2 {
			t.Errorf("after a deletion %s the log has %v", name, kept)
		}
	}
}

func TestIdleGroupIsNotLookedAtBeforeItsOffsetsAreDue(t *testing.T) {
	b := newBench(t)
	b.must(b.commit(outsider, t0, 1))
	due := b.now.Add(retention)
	if b.pass(check + time.Second); !b.m.Deadline().Equal(due) {
		t.Errorf("the next tick is at %v, want %v", b.m.Deadline(), due)
	}
}

func TestOversizedCommitWritesNothing(t *testing.T) {
	b := newBench(t)
	req := Commit{Claim: Claim{Group: strings.Repeat("g", maxNameBytes), Generation: NoGeneration}, Offsets: make([]Offset, 300)}
	for i := range req.Offsets {
		req.Offsets[i].Partition = t0
	}
	b.step(func(step *coordinator.Step) { b.m.Commit(step, req) })
	b.want(req.Offsets[0].Err, kerr.InvalidCommitOffsetSize)
	req.Group += "g"
	if b.want(b.commit(req.Claim, t0, 1), kerr.InvalidGroupID); len(b.log) > 0 {
		t.Errorf("%d batches were written", len(b.log))
	}
}

func TestUnreadableRecordDoesNotHideItsNeighbours(t *testing.T) {
	b := newBench(t)
	b.must(b.commit(outsider, t0, 1))
	entry := b.log[0]
	entry.Records = append([]coordinator.Record{
		{}, {Key: []byte{0, 99}}, {Key: []byte{0, offsetKeyVersion}}, {Key: groupKey("g"), Value: []byte{0}}, {Key: offsetKey("g", u0), Value: []byte{0}},
	}, entry.Records...)
	b.m = b.replay(nil)
	if err := b.m.Apply(entry); err == nil || strings.Count(err.Error(), "\n") != 4 {
		t.Errorf("got %v, want five errors", err)
	}
	b.wantOffset(t0, 1)
}

func TestRecordsAreInKafkasFormat(t *testing.T) {
	b := newBench(t)
	c := b.consumer()
	b.form(c)
	b.must(b.commit(c.Claim, Partition{"t", 3}, 42))
	membership, offset := b.log[len(b.log)-2].Records[0], b.log[len(b.log)-1].Records[0]
	if string(membership.Key) != "\x00\x02\x00\x01g" || string(offset.Key) != "\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x03" {
		t.Errorf("the keys are %q and %q", membership.Key, offset.Key)
	}
	var members kmsg.GroupMetadataValue
	var position kmsg.OffsetCommitValue
	b.must(members.ReadFrom(membership.Value))
	b.must(position.ReadFrom(offset.Value))
	if *members.Leader != c.MemberID || string(members.Members[0].Assignment) != c.MemberID || position.Offset != 42 || position.TopicID != b.topics["t"].ID {
		t.Errorf("the values are %+v and %+v", members, position)
	}
}
