package seglog

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// beforeCompaction returns a log that has had one pass, and has tombstones and markers to drop in the next.
func beforeCompaction(t *testing.T, luck *rand.Rand) (*vfs.Mem, *Log, history) {
	var h history
	disk := vfs.NewMem()
	l := reopen(t, disk, 1500)
	for i := range int32(70) {
		if h.grow(t, l, i/20, luck); i == 40 {
			l.Settle(h.end())
			compact(t, l, eager(h.end(), 0))
		}
	}
	l.Settle(h.end())
	must(t, l.Sync())
	return disk, l, h
}

func TestCrashAtEveryOperationOfACompaction(t *testing.T) {
	luck := rand.New(rand.NewPCG(1, 2))
	disk, l, h := beforeCompaction(t, luck)
	before := l.Size()
	check := func(disk *vfs.Mem) {
		l := reopen(t, disk, 1500)
		h.verify(t, l, h.end(), true, luck)
		h.verifyProducers(t, l)
		if names := filesEnding(t, disk, segmentSuffix); len(names) != len(l.segments) {
			t.Fatalf("%d segments are in %v", len(l.segments), names)
		}
		compact(t, l, eager(h.end(), 200))
		h.verify(t, reopen(t, disk.PowerCut(luck), 1500), h.end(), true, luck)
	}
	for i, crashed := range crashes(disk, luck, func() { compact(t, l, eager(h.end(), 100)) }) {
		check(crashed.Kill())
		if i%4 == 0 {
			// Recovery removes files too, and must not be ahead of the disk.
			reopen(t, crashed, 1500)
			check(crashed.PowerCut(luck))
		}
	}
	if l.Size() > before*3/4 {
		t.Errorf("the pass left %d of %d bytes", l.Size(), before)
	}
}

func TestFailureAtEveryOperationOfACompaction(t *testing.T) {
	for n, failed := 0, true; failed; n++ {
		luck := rand.New(rand.NewPCG(1, 2))
		disk, l, h := beforeCompaction(t, luck)
		countdown := n
		disk.Intercept(func(vfs.Op, string) error {
			if countdown--; countdown == -1 {
				return errors.New("injected")
			}
			return nil
		})
		_, _ = l.Compact(eager(h.end(), 100))
		failed, countdown = countdown < 0, -1
		if l.Err() == nil {
			h.verify(t, l, h.end(), true, luck)
		}
		h.verify(t, reopen(t, disk.PowerCut(luck), 1500), h.end(), true, luck)
	}
}

func TestAPowerCutCannotTakeTheCommitOfWhatReplacedARecord(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	add(t, l, 0, batchtest.Values(0, "old"))
	add(t, l, 0, batchtest.Transactional(1, 0, 0, batchtest.Values(0, "new")))
	must(t, l.roll())
	_, err := l.Append(batch.Marker{ProducerID: 1, Commit: true}.Batch(0), 0, producer.Terms{}, 0)
	must(t, err)
	l.Settle(3)
	compact(t, l, eager(3, 0))
	l = reopen(t, disk.PowerCut(nil), 1<<20)
	wantPairs(t, l, "1:k=new")
	if l.Settle(3); l.FirstUnstable() < 3 {
		t.Error("the key's only value can still be aborted")
	}
}

func TestASpanOutlastsCompaction(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	keyed(t, l, 0, "a=1", "a=2")
	keyed(t, l, 0, "a=3")
	want := stored(t, l)
	slice, err := l.Read(Query{Limit: 3, MaxBytes: 1 << 20})
	must(t, err)
	compact(t, l, eager(3, 0))
	wantPairs(t, l, "2:a=3")
	if got := bytesOf(t, slice.Span); len(got) == 0 || !bytes.HasPrefix(want, got) {
		t.Error("the span shows other bytes")
	}
	if names := filesEnding(t, disk, segmentSuffix); len(names) != 2 {
		t.Errorf("after its release there are %v", names)
	}
}

func TestTruncationIntoACompactedSegment(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	keyed(t, l, 0, "a=1", "b=1")
	keyed(t, l, 0, "c=1", "c=2", "d=1")
	pinned, err := l.Read(Query{Offset: 2, Limit: 3, AtLeastOne: true})
	must(t, err)
	compact(t, l, eager(5, 0))
	must(t, l.Truncate(3)) // which lies in a gap
	keyed(t, l, 0, "a=2")  // in a file with the name of the pinned one
	pinned.Span.Release()
	compact(t, l, eager(0, 0))
	must(t, l.Sync())
	l = reopen(t, disk.PowerCut(nil), 1<<20)
	wantPairs(t, l, "0:a=1 1:b=1 2:a=2")
	compact(t, l, eager(3, 0))
	wantPairs(t, l, "1:b=1 2:a=2")
}

func TestCompactionRunsBesideEverythingElse(t *testing.T) {
	disk, luck := vfs.NewMem(), rand.New(rand.NewPCG(1, 2))
	l := reopen(t, disk, 1000)
	var h history
	var running sync.WaitGroup
	limits := make(chan int64)
	running.Go(func() {
		for limit := range limits {
			c := eager(limit, limit)
			if limit%2 == 0 {
				c.MaxLagMillis = math.MinInt64 // which seals the active segment
			}
			if _, err := l.Compact(c); err != nil {
				t.Error(err)
			}
		}
	})
	for epoch := range int32(40) {
		highWatermark := h.end()
		lastStable, _ := h.stable(highWatermark)
		l.Settle(highWatermark)
		limits <- lastStable
		for range 8 {
			h.grow(t, l, epoch, luck)
		}
		switch luck.IntN(5) {
		case 0:
			h = h[:len(h)-3]
			must(t, l.Truncate(h.end()))
		case 1:
			must(t, l.Trim(lastStable/2))
		}
		if got := consume(t, l, l.StartOffset(), lastStable, 300); slices.ContainsFunc(got, h.isAborted(highWatermark)) {
			t.Fatal("an aborted record was delivered")
		}
	}
	close(limits)
	running.Wait()
	must(t, l.Close())
	if disk.OpenFiles() > 0 {
		t.Errorf("%d files stayed open", disk.OpenFiles())
	}
	h.verify(t, reopen(t, disk.PowerCut(nil), 1000), h.end(), true, luck)
}

func (h history) isAborted(highWatermark int64) func(batchtest.Stored) bool {
	_, committed := h.stable(highWatermark)
	return func(r batchtest.Stored) bool { return !slices.Contains(committed, r) }
}
