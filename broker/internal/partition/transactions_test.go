package partition

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func abort(t *testing.T, p *Partition, producerID int64) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, err := p.appendMarkerLocked(batch.Marker{ProducerID: producerID}, false, p.role.Load()); err != nil {
		t.Fatal(err)
	}
}

// withFollowers makes p the leader of nodes 2 and 3 as well, of which only 2 is in sync.
func withFollowers(p *Partition) (inSync, behind *Feed) {
	p.assume(controller.Partition{Leader: 1, LeaderEpoch: 1, Replicas: []int32{1, 2, 3}, InSync: []int32{1, 2}}, 1)
	return p.Feed(controller.Life{ID: 2}, 1, func() {}), p.Feed(controller.Life{ID: 3}, 1, func() {})
}

func (f *Feed) reach(end int64) { f.Fetch(Position{LeaderEpoch: 1, LastEpoch: 1, End: end}) }

func TestAVerifiedWriteCannotFollowItsMarker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, vfs.NewMem(), nil)
		data := batchtest.Encode(batchtest.Transactional(7, 0, 0, one()))
		write := func(g Guard) error {
			_, err := p.Append(data, Terms{Guard: g, NowMillis: time.Now().UnixMilli()})
			return err
		}
		guard, isOpen := p.Guard(data)
		abort(t, p, 7)
		if err := write(guard); isOpen || !errors.Is(err, kerr.InvalidTxnState) {
			t.Errorf("after a marker: %v", err)
		}
		guard, _ = p.Guard(data)
		withFollowers(p)
		if err := write(guard); !errors.Is(err, kerr.NotLeaderForPartition) {
			t.Errorf("after an election: %v", err)
		}
		guard, _ = p.Guard(data)
		abort(t, p, 8)
		err := write(guard)
		if _, isOpen := p.Guard(data); err != nil || !isOpen {
			t.Errorf("after another producer's marker: %v", err)
		}
	})
}

func TestTheLastStableOffsetWaitsForTheMarkerToBeReplicated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, vfs.NewMem(), nil)
		follower, _ := withFollowers(p)
		add(t, p, batchtest.Transactional(7, 0, 0, one()))
		abort(t, p, 7)
		for _, want := range []Bounds{{LastStable: 0, HighWatermark: 1}, {LastStable: 2, HighWatermark: 2}} {
			follower.reach(want.HighWatermark)
			slice, bounds, err := p.Read(Consumer{LeaderEpoch: seglog.NoEpoch, ReadCommitted: true}, 0, math.MaxInt32, true)
			slice.Span.Release()
			if shown := want.LastStable > 0; err != nil || bounds != want || slice.Span.Len() > 0 != shown || len(slice.Aborted) > 0 != shown {
				t.Errorf("got %+v within %+v: %v", slice, bounds, err)
			}
		}
	})
}

func TestATombstoneStaysWhileAReplicaLacksIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, vfs.NewMem(), map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "1", "max.compaction.lag.ms": "1"})
		inSync, behind := withFollowers(p)
		add(t, p, one())
		add(t, p, batchtest.Of(batchtest.Record{Timestamp: time.Now().UnixMilli(), Tombstone: true}))
		inSync.reach(2)
		for copied, want := range []int{1, 1, 0} {
			behind.reach(int64(copied))
			time.Sleep(time.Minute)
			synctest.Wait()
			slice, _, err := p.Read(Consumer{LeaderEpoch: seglog.NoEpoch}, 0, math.MaxInt32, true)
			data := make([]byte, slice.Span.Len())
			if err := errors.Join(err, slice.Span.Read(data, 0)); err != nil {
				t.Fatal(err)
			}
			slice.Span.Release()
			records := 0
			for _, b := range batchtest.Decode(data) {
				records += int(b.NumRecords)
			}
			if records != want {
				t.Errorf("with a replica at %d there are %d records, want %d", copied, records, want)
			}
		}
	})
}
