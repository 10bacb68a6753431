package node

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestPowerCutAtEveryDiskOperationLosesNothingAcknowledged(t *testing.T) {
	const batches, inFlight = 24, 4
	type cut struct {
		disk         *vfs.Mem
		acknowledged int64
	}
	disk := vfs.NewMem()
	n := start(t, disk, nil)
	c := n.dial()
	topic := c.create(1, configs{"flush.messages": "1", "segment.bytes": "1024"})
	nth := func(i int64) kmsg.RecordBatch {
		return batchtest.From(1, 0, int32(i), values(strings.Repeat("x", 250)))
	}

	var mu sync.Mutex
	var cuts []cut
	var acknowledged atomic.Int64
	luck := rand.New(rand.NewPCG(1, 1))
	disk.Intercept(func(vfs.Op, string) error {
		mu.Lock()
		defer mu.Unlock()
		owed := acknowledged.Load()
		cuts = append(cuts, cut{disk.PowerCut(nil), owed}, cut{disk.PowerCut(luck), owed})
		return nil
	})
	for i := range int64(batches + inFlight) {
		req := produceOf(topic, batchtest.Encode(nth(i)))
		if i >= inFlight {
			wantCode(t, "produce", receive[*kmsg.ProduceResponse](c, req).Topics[0].Partitions[0].ErrorCode, nil)
			acknowledged.Add(1)
		}
		if i < batches {
			c.send(req)
		}
	}
	last := cut{disk.PowerCut(nil), batches}
	must(t, n.Close())

	for i, cut := range append(cuts, last) {
		n := start(t, cut.disk, nil)
		c := n.dial()
		// The producer sends again what it has no answer to.
		for i := cut.acknowledged; i < min(cut.acknowledged+inFlight, batches); i++ {
			if offset := c.produce(topic, nth(i)); offset != i {
				t.Fatalf("batch %d got offset %d", i, offset)
			}
		}
		for offset := int64(0); offset < cut.acknowledged; {
			fetched := batchtest.Decode(c.fetch(fetchOf(topic, offset))[0].RecordBatches)
			if len(fetched) == 0 || int64(fetched[0].FirstSequence) != offset {
				t.Fatalf("cut %d lost offset %d of %d acknowledged", i, offset, cut.acknowledged)
			}
			offset += int64(len(fetched))
		}
		must(t, errors.Join(c.conn.Close(), n.Close()))
	}
}

func TestPipelinedRequestsShareSyncsAndPartitionsSyncSideBySide(t *testing.T) {
	const partitions, requests = 3, 20
	disk := vfs.NewMem()
	c := start(t, disk, nil).dial()
	topic := c.create(partitions, configs{"flush.messages": "1"})
	// No sync ends until every request has been written and every partition is syncing.
	var writes, syncs atomic.Int32
	allWritten, allSyncing := make(chan struct{}), make(chan struct{})
	disk.Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpWrite && writes.Add(1) == partitions*requests {
			close(allWritten)
		}
		if op != vfs.OpSync {
			return nil
		}
		if syncs.Add(1) == partitions {
			close(allSyncing)
		}
		for _, gate := range []chan struct{}{allWritten, allSyncing} {
			select {
			case <-gate:
			case <-t.Context().Done():
			}
		}
		return nil
	})
	req := produceOf(topic, slices.Repeat([][]byte{batchtest.Encode(values("a"))}, partitions)...)
	for range requests {
		c.send(req)
	}
	for i := range int64(requests) {
		for _, p := range receive[*kmsg.ProduceResponse](c, req).Topics[0].Partitions {
			if p.ErrorCode != 0 || p.BaseOffset != i {
				t.Errorf("request %d: %+v", i, p)
			}
		}
	}
	if got := syncs.Load(); got > 2*partitions {
		t.Errorf("%d syncs for %d batches", got, partitions*requests)
	}
}

func TestRestartKeepsDuplicatesAndStartAndRaisesTheEpoch(t *testing.T) {
	disk := realDisk(t)
	n := start(t, disk, nil)
	c := n.dial()
	topic, id := c.create(1, configs{"segment.bytes": "1024"}), c.producerID()
	nth := func(i int32) kmsg.RecordBatch { return batchtest.From(id, 0, i, values(strings.Repeat("x", 400))) }
	for i := range int32(6) {
		c.produce(topic, nth(i))
	}
	wantCode(t, "trim past the end", c.deleteRecords(topic, 7).ErrorCode, kerr.OffsetOutOfRange)
	if got := c.deleteRecords(topic, 5); got.LowWatermark != 5 || len(segmentFiles(t, disk)) != 1 {
		t.Errorf("the trim gave %+v and left %v", got, segmentFiles(t, disk))
	}
	must(t, n.Close())

	c = start(t, disk, nil).dial()
	for i := int32(1); i <= 6; i++ {
		if offset := c.produce(topic, nth(i)); offset != int64(i) {
			t.Errorf("batch %d got offset %d", i, offset)
		}
	}
	first, epoch := c.listOffset(topic, -2), c.metadata(topic, false).Partitions[0].LeaderEpoch
	if first.Offset != 5 || first.LeaderEpoch != 0 || epoch != 1 || c.producerID() == id {
		t.Errorf("the log starts at %+v in epoch %d, or producer id %d was given out again", first, epoch, id)
	}
	stale := fetchOf(topic, 5)
	stale.Topics[0].Partitions[0].CurrentLeaderEpoch = 0
	wantCode(t, "old epoch", c.fetch(stale)[0].ErrorCode, kerr.FencedLeaderEpoch)
	wantCode(t, "trimmed offset", c.fetch(fetchOf(topic, 4))[0].ErrorCode, kerr.OffsetOutOfRange)
	for epoch, want := range []int64{6, 7, -1} {
		req := &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: 1, LeaderEpoch: int32(epoch)}}},
		}}
		if got := ask[*kmsg.OffsetForLeaderEpochResponse](c, req).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.EndOffset != want {
			t.Errorf("epoch %d: got %+v, want an end of %d", epoch, got, want)
		}
	}
}

func TestFailedWriteTakesOnlyItsPartitionOffline(t *testing.T) {
	disk := vfs.NewMem()
	c := start(t, disk, nil).dial()
	topic := c.create(2, nil)
	var failed atomic.Bool
	disk.Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpWrite && !failed.Swap(true) {
			return errors.New("injected")
		}
		return nil
	})
	b := batchtest.Encode(values("a"))
	for range 2 {
		results := ask[*kmsg.ProduceResponse](c, produceOf(topic, b, b)).Topics[0].Partitions
		wantCode(t, "failed partition", results[0].ErrorCode, kerr.KafkaStorageError)
		wantCode(t, "its neighbour", results[1].ErrorCode, nil)
	}
	if got := c.metadata(topic, false).Partitions; got[0].Leader != -1 || got[1].Leader != 1 {
		t.Errorf("the metadata says %+v", got)
	}
}
