package seglog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestTruncationRestoresProducersExactly(t *testing.T) {
	for seed := range uint64(200) {
		luck := rand.New(rand.NewPCG(seed, 0))
		disk, segmentBytes := vfs.NewMem(), []int64{2000, 30_000, 1 << 20}[seed%3]
		l, want := reopen(t, disk, segmentBytes), reopen(t, vfs.NewMem(), segmentBytes)
		var epochs [4]int16
		var sequences [4]int32
		end := 1 + luck.Int64N(99)
		for offset := range int64(100) {
			id := luck.Int64N(1 + luck.Int64N(4))
			if luck.IntN(15) == 0 {
				epochs[id], sequences[id] = epochs[id]+1, 0
			}
			b := batchtest.From(id, epochs[id], sequences[id], batchtest.Values(offset, strings.Repeat("x", 500)))
			sequences[id]++
			if add(t, l, 0, b); offset < end {
				add(t, want, 0, b)
			}
		}
		if l.snapshot.offset <= end {
			must(t, l.Trim(end-1)) // the snapshot has to supply what the log no longer has
		}
		must(t, l.Truncate(end))
		for _, got := range []*Log{l, reopen(t, disk.PowerCut(nil), segmentBytes)} {
			if !bytes.Equal(got.producers.AppendSnapshot(nil), want.producers.AppendSnapshot(nil)) {
				t.Fatalf("seed %d: the producers differ from those of a log that only ever reached %d", seed, end)
			}
		}
	}
}

func TestOldSpansNeverTouchNewBatches(t *testing.T) {
	for _, to := range []int{0, 3, 4, 6, 7} {
		realDisk, err := vfs.OpenDisk(t.TempDir())
		must(t, err)
		for _, disk := range []vfs.FS{vfs.NewMem(), realDisk} {
			l := fill(t, disk, threeBatches, 9)
			var spans []vfs.Span
			for offset := range int64(9) {
				slice, err := l.Read(Query{Offset: offset, Limit: 9, AtLeastOne: true})
				must(t, err)
				spans = append(spans, slice.Span)
			}
			must(t, errors.Join(l.Trim(3), l.Truncate(int64(to))))
			replicate(t, l, placed(to, 12, 1))
			for offset, span := range spans {
				got := make([]byte, span.Len())
				if span.Read(got, 0) == nil && !bytes.Equal(got, placed(offset, offset+1, 0)) {
					t.Errorf("truncated to %d, the span of %d shows other bytes", to, offset)
				}
				span.Release()
			}
			must(t, l.Close())
			l = reopen(t, disk, threeBatches)
			if !bytes.Equal(stored(t, l), append(placed(3, to, 0), placed(to, 12, 1)...)) {
				t.Errorf("truncated to %d, the log runs from %d to %d", to, l.StartOffset(), l.EndOffset())
			}
			must(t, l.Close())
		}
	}
}

func TestTrimPastTheEndIsIgnored(t *testing.T) {
	l := fill(t, vfs.NewMem(), threeBatches, 9)
	must(t, errors.Join(l.Truncate(4), l.Trim(6)))
	wantEnd(t, l, 4)
}

func TestUpkeepRunsBesideTruncation(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, threeBatches)
	var running sync.WaitGroup
	for _, upkeep := range []func() error{
		l.Sync, l.Checkpoint,
		func() error {
			l.Shed(0)
			from, err := l.RetainedFrom(Retention{2 * threeBatches, -1}, l.EndOffset(), 0)
			return errors.Join(err, l.Trim(from))
		},
		func() error {
			slice, err := l.Read(Query{Offset: l.StartOffset(), Limit: l.EndOffset(), AtLeastOne: true})
			slice.Span.Release()
			return err
		},
	} {
		running.Go(func() {
			for range 2000 {
				if err := upkeep(); err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
					t.Error(err)
					return
				}
			}
		})
	}
	luck := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		end := int(l.EndOffset())
		replicate(t, l, placed(end, end+8, 0))
		must(t, l.Truncate(max(l.EndOffset()-luck.Int64N(14), 0)))
	}
	running.Wait()
	start, end := int(l.StartOffset()), int(l.EndOffset())
	must(t, l.Close())
	if disk.OpenFiles() > 0 || !bytes.Equal(stored(t, reopen(t, disk.PowerCut(nil), threeBatches)), placed(start, end, 0)) {
		t.Errorf("the log from %d to %d was not kept, or files stayed open", start, end)
	}
}
