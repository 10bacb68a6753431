package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// A step's records make one batch, whose length has to fit 31 bits. These tests
// try to make one large out of requests that are not.

func (b *bench) wantBatchesWithin(limit int) {
	b.t.Helper()
	for _, entry := range b.log {
		bytes := 0
		for _, r := range entry.Records {
			bytes += len(r.Key) + len(r.Value)
		}
		if bytes > limit {
			b.t.Fatalf("a batch has %d bytes, and the limit is %d", bytes, limit)
		}
	}
}

// commitUnderLongID commits to one partition after another, until it is refused or has done n.
func (b *bench) commitUnderLongID(letter string, producer int64, n int) (claim Claim, err error) {
	claim = Claim{Group: strings.Repeat(letter, maxNameBytes), Generation: NoGeneration}
	b.topics["t"].Partitions = make([]controller.Partition, n)
	for i := 0; i < n && err == nil; i++ {
		err = b.commitAs(claim, producer, Partition{"t", int32(i)}, 1)
	}
	return claim, err
}

func TestDeletingAGroupMakesABoundedBatch(t *testing.T) {
	for _, producer := range []int64{coordinator.NoProducer, 7} {
		b := newBench(t)
		claim, err := b.commitUnderLongID("a", producer, 2*maxGroupBytes/maxNameBytes)
		b.want(err, kerr.InvalidCommitOffsetSize)
		b.must(b.commitAs(claim, producer, t0, 2))
		b.step(func(step *coordinator.Step) { b.must(b.m.Delete(step, claim.Group)) })
		b.wantBatchesWithin(maxGroupBytes + 1<<20)
	}
}

func TestMuchExpiringAtOnceMakesBoundedBatches(t *testing.T) {
	b := newBench(t)
	for _, letter := range []string{"a", "b", "c", "d"} {
		_, err := b.commitUnderLongID(letter, coordinator.NoProducer, 100)
		b.must(err)
	}
	b.pass(retention + check)
	if left := b.m.List(); len(left) > 0 {
		t.Errorf("%d groups are left", len(left))
	}
	b.wantBatchesWithin(4 << 20)
}

func TestInstanceIDsCountTowardsAGroupsSize(t *testing.T) {
	b := newBench(t)
	b.settings.MaxSize, b.settings.InitialRebalanceDelayMillis = 1e6, 1000
	for i := range maxGroupBytes/maxNameBytes + 1 {
		c := b.consumer()
		c.InstanceID = new(fmt.Sprintf("%0*d", maxNameBytes, i))
		if joined := c.join(); joined != nil {
			b.want(joined.Err, kerr.GroupMaxSizeReached)
			return
		}
	}
	t.Error("no member was refused")
}
