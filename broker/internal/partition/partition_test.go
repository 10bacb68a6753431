package partition

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Every test here runs in a synctest bubble, where sleeping moves a fake clock.

func open(t *testing.T, disk *vfs.Mem, configs map[string]string) *Partition {
	t.Helper()
	node, err := settings.Parse(nil)
	if err := errors.Join(err, disk.Mkdir("logs"), disk.SyncDir(".")); err != nil {
		t.Fatal(err)
	}
	topic := &controller.Topic{ID: controller.TopicID{1}, Name: "t", Configs: configs, MinInSync: 1, Partitions: []controller.Partition{
		{Leader: 1, Replicas: []int32{1}, InSync: []int32{1}},
	}}
	set, err := Open([]*controller.Topic{topic}, Options{
		NodeID: 1, WatermarksName: "watermarks", Dir: "logs", Files: vfs.NewPool(disk, 10), Settings: node, Logger: slog.New(slog.DiscardHandler), Wall: time.Now,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	state := controller.NewState()
	state.Apply(controller.Record{TopicCreated: topic})
	set.Begin(controller.Life{ID: 1, Epoch: 1}, nil)
	set.Observe(state)
	return set.All()[0]
}

func one() kmsg.RecordBatch { return batchtest.Values(time.Now().UnixMilli(), "value") }

func add(t *testing.T, p *Partition, b kmsg.RecordBatch) Receipt {
	t.Helper()
	receipt, err := p.Append(batchtest.Encode(b), Terms{NowMillis: time.Now().UnixMilli()})
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

// gateSyncs makes each sync of a segment wait for its outcome on the returned channel.
func gateSyncs(disk *vfs.Mem) (outcomes chan error, count *atomic.Int32) {
	outcomes, count = make(chan error), new(atomic.Int32)
	disk.Intercept(func(op vfs.Op, name string) error {
		if op != vfs.OpSync || !strings.HasSuffix(name, ".log") {
			return nil
		}
		count.Add(1)
		return <-outcomes
	})
	return outcomes, count
}

func woke(ready <-chan struct{}) bool {
	select {
	case <-ready:
		return true
	default:
		return false
	}
}

func TestWritersShareASyncAndNothingShowsBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		p := open(t, disk, map[string]string{"flush.messages": "1"})
		outcomes, syncs := gateSyncs(disk)
		defer close(outcomes)
		var acknowledged atomic.Int64
		for i := range int32(21) {
			receipt := add(t, p, batchtest.From(1, 0, min(i, 19), one())) // the last is a retry
			go func() {
				if receipt.Pending.Await(t.Context(), time.Now().Add(time.Hour)) == nil {
					acknowledged.Add(1)
				}
			}()
			synctest.Wait()
		}
		for step, want := range []struct{ acknowledged, visible int64 }{{0, 0}, {1, 1}, {21, 20}} {
			if step > 0 {
				outcomes <- nil
				synctest.Wait()
			}
			slice, bounds, err := p.Read(Consumer{}, 0, 1<<20, true)
			slice.Span.Release()
			read := slice.Span.Len() / int64(len(batchtest.Encode(one())))
			if err != nil || acknowledged.Load() != want.acknowledged || bounds.HighWatermark != want.visible || read != want.visible {
				t.Errorf("after %d syncs: %d acknowledged, %d read, %+v, %v", step, acknowledged.Load(), read, bounds, err)
			}
		}
		if syncs.Load() != 2 {
			t.Errorf("%d syncs", syncs.Load())
		}
	})
}

func TestFailedSyncFailsWaitersAndEverythingAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		p := open(t, disk, map[string]string{"flush.messages": "1"})
		outcomes, _ := gateSyncs(disk)
		defer close(outcomes)
		w := NewWatcher()
		w.Watch(p, 0)
		receipt := add(t, p, one())
		go func() { outcomes <- errors.New("injected") }()
		awaitErr := receipt.Pending.Await(t.Context(), time.Now().Add(time.Hour))
		_, appendErr := p.Append(batchtest.Encode(one()), Terms{NowMillis: time.Now().UnixMilli()})
		_, _, readErr := p.Read(Consumer{}, 0, 1, true)
		for _, err := range []error{awaitErr, appendErr, readErr} {
			if !errors.Is(err, kerr.KafkaStorageError) {
				t.Errorf("got %v", err)
			}
		}
		if !woke(w.Ready(1)) {
			t.Error("the long poll slept on")
		}
	})
}

func TestFlushByCountAndByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, vfs.NewMem(), map[string]string{"flush.messages": "3", "flush.ms": "1000"})
		for _, want := range []int64{0, 0, 3, 0} {
			if receipt := add(t, p, one()); receipt.Pending.offset != want {
				t.Errorf("got %+v, want a wait for %d", receipt, want)
			}
			synctest.Wait()
		}
		before := p.log.SyncedOffset()
		time.Sleep(time.Second)
		synctest.Wait()
		if after := p.log.SyncedOffset(); before != 3 || after != 4 {
			t.Errorf("synced to %d, and a second later to %d", before, after)
		}
	})
}

func TestRestartSyncsWhatItShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		add(t, open(t, disk, nil), one())
		shown := open(t, disk, map[string]string{"flush.messages": "1"}).Bounds()
		if kept := open(t, disk.PowerCut(nil), nil).Bounds(); shown.HighWatermark != 1 || kept != shown {
			t.Errorf("showed %+v and kept %+v", shown, kept)
		}
	})
}

func TestWatcherWakesOnlyForEnoughBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, w := open(t, vfs.NewMem(), nil), NewWatcher()
		w.Watch(p, 0)
		ready := w.Ready(int64(3 * len(batchtest.Encode(one()))))
		for i := 1; i <= 3; i++ {
			if add(t, p, one()); woke(ready) != (i == 3) {
				t.Errorf("wrong state after %d batches", i)
			}
		}
		w.Stop()
		if add(t, p, one()); woke(w.Ready(1)) {
			t.Error("woke after Stop")
		}
		if w.Watch(p, 3); !woke(w.Ready(1)) {
			t.Error("missed a batch that came between reading and watching")
		}
	})
}

func TestOldRecordsAndProducersExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := open(t, vfs.NewMem(), map[string]string{"retention.ms": "60000"})
		b := batchtest.From(1, 0, 0, one())
		add(t, p, b)
		for _, step := range []struct {
			sleep        time.Duration
			start, retry int64
		}{{59 * time.Second, 0, 0}, {10 * time.Second, 1, 0}, {24 * time.Hour, 1, 1}} {
			time.Sleep(step.sleep)
			synctest.Wait()
			if got := add(t, p, b); got.StartOffset != step.start || got.BaseOffset != step.retry {
				t.Errorf("after another %v: %+v", step.sleep, got)
			}
		}
	})
}

func TestACheckpointsSyncHoldsUpNoWriteOrRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		p := open(t, disk, map[string]string{"segment.bytes": "1024"})
		outcomes, syncs := gateSyncs(disk)
		defer close(outcomes)
		for range 100 {
			receipt := add(t, p, one())
			synctest.Wait()
			slice, _, err := p.Read(Consumer{}, receipt.BaseOffset, 1<<20, true)
			if err != nil || slice.Span.Len() == 0 || !receipt.Pending.None() {
				t.Fatalf("offset %d: %+v, %v", receipt.BaseOffset, receipt, err)
			}
			slice.Span.Release()
			if syncs.Load() > 0 {
				return
			}
		}
		t.Error("no sync began")
	})
}
