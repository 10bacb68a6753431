package seglog

import (
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestRetainedFrom(t *testing.T) {
	size := int64(numberedBytes)
	l := fill(t, vfs.NewMem(), 2*size, 7) // a batch's timestamp is its offset
	for _, c := range []struct {
		keep        Retention
		limit, want int64
	}{
		{Retention{-1, -1}, 7, 0},
		{Retention{3 * size, -1}, 7, 4},
		{Retention{3*size + 1, -1}, 7, 2},
		{Retention{0, -1}, 7, 7},
		{Retention{0, -1}, 5, 4},
		{Retention{-1, 97}, 7, 2},
		{Retention{-1, 96}, 7, 4},
		{Retention{-1, 1}, 7, 7},
	} {
		if got, err := l.RetainedFrom(c.keep, c.limit, 100); got != c.want || err != nil {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestTrimKeepsProducersAndPinnedSegments(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, int64(2*numberedBytes), 7)
	pinned, err := l.Read(Query{Limit: 7, MaxBytes: 1 << 20})
	must(t, err)
	must(t, l.Trim(7))
	afterCut := reopen(t, disk.PowerCut(nil), 1<<20)
	if got := batchtest.Decode(bytesOf(t, pinned.Span)); len(got) != 2 {
		t.Errorf("the pinned segment has %d batches", len(got))
	}
	for _, l := range []*Log{l, afterCut} {
		if names, _ := l.options.Files.FS().List(dir); len(names) != 2 || l.StartOffset() != 7 {
			t.Errorf("start %d, with files %v", l.StartOffset(), names)
		}
		if retry, err := l.Append(numbered(5), 0, producer.Terms{}, 0); !retry.Duplicate || retry.BaseOffset != 5 {
			t.Errorf("retry of a trimmed batch: %+v, %v", retry, err)
		}
	}
}

func TestSegmentRollsByAge(t *testing.T) {
	// A segment's age goes by its timestamps, and by the clock if it has none.
	for _, stamped := range []bool{true, false} {
		options := optionsFor(vfs.NewMem(), 1<<20)
		options.SegmentMillis = 10
		l := New(dir, options)
		for _, at := range []int64{100, 110, 111} {
			timestamp, now := int64(-1), at
			if stamped {
				timestamp, now = at, 1000*at
			}
			_, err := l.Append(batchtest.Encode(batchtest.Values(timestamp, "v")), 0, producer.Terms{}, now)
			if rolled := len(l.segments) > 1; err != nil || rolled != (at == 111) {
				t.Errorf("at %d, stamped %t: rolled %t, %v", at, stamped, rolled, err)
			}
		}
	}
}

func TestDestroyWaitsForSpans(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, int64(2*numberedBytes), 5)
	must(t, l.Checkpoint())
	pinned, err := l.Read(Query{Limit: 5, MaxBytes: 1 << 20})
	must(t, err)
	l.Destroy()
	bytesOf(t, pinned.Span)
	if names, _ := disk.List("."); len(names) > 0 || disk.OpenFiles() > 0 {
		t.Errorf("%v remain, and %d files are open", names, disk.OpenFiles())
	}
}

func TestRecordsWithoutTimestampsAgeFromTheLastWrite(t *testing.T) {
	l := reopen(t, vfs.NewMem(), 1<<20)
	for _, now := range []int64{100, 200} {
		_, err := l.Append(batchtest.Encode(batchtest.Values(batch.NoTimestamp, "v")), 0, producer.Terms{}, now)
		must(t, err)
	}
	for now, want := range map[int64]int64{250: 0, 251: 2} {
		if got, err := l.RetainedFrom(Retention{-1, 50}, 2, now); got != want || err != nil {
			t.Errorf("at %d: got %d, want %d: %v", now, got, want, err)
		}
	}
}

func TestASegmentThatCompactionEmptiedHoldsNoOtherBack(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1)
	for _, timestamp := range []int64{10, 20, 1000} {
		add(t, l, 0, batchtest.Values(timestamp, "of one key"))
	}
	compact(t, l, eager(3, 1000))
	must(t, l.Close())
	l, err := Open(dir, optionsFor(disk, 1), 1000)
	must(t, err)
	// It goes no sooner than the next, since a consumer may still stand in it.
	for keep, want := range map[int64]int64{980: 0, 979: 2} {
		if got, err := l.RetainedFrom(Retention{-1, keep}, 3, 1000); got != want || err != nil {
			t.Errorf("keeping %d ms: got %d, want %d: %v", keep, got, want, err)
		}
	}
}
