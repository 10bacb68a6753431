package seglog

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// keyed appends a batch for each "key=value" or bare key, which is a tombstone, and seals the segment.
func keyed(t *testing.T, l *Log, timestamp int64, pairs ...string) {
	t.Helper()
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		add(t, l, 0, batchtest.Of(batchtest.Record{Timestamp: timestamp, Key: key, Value: value, Tombstone: !hasValue}))
	}
	must(t, l.roll())
}

func wantPairs(t *testing.T, l *Log, want string) {
	t.Helper()
	var got []string
	for _, r := range consume(t, l, l.StartOffset(), l.EndOffset(), math.MaxInt32) {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%d:%s=%s", r.Offset, r.Key, r.Value), "="))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the log has %v, want [%s]", got, want)
	}
}

func TestWhenCompactionIsDue(t *testing.T) {
	const untouched, cleaned = "0:a=1 1:b=1 2:c=1 3:a=2", "1:b=1 2:c=1 3:a=2"
	for name, c := range map[string]struct {
		change func(*Compaction)
		want   string
	}{
		"dirty enough":      {func(c *Compaction) { c.MinDirtyRatio = 0.25 }, cleaned},
		"not dirty enough":  {func(c *Compaction) { c.MinDirtyRatio = 0.26 }, untouched},
		"overdue":           {func(c *Compaction) { c.MinDirtyRatio, c.MaxLagMillis = 1, 99 }, cleaned},
		"not quite overdue": {func(c *Compaction) { c.MinDirtyRatio, c.MaxLagMillis = 1, 100 }, untouched},
		"old enough":        {func(c *Compaction) { c.MinLagMillis = 100 }, cleaned},
		"too young":         {func(c *Compaction) { c.MinLagMillis = 101 }, untouched},
		"unstable":          {func(c *Compaction) { c.Limit = 3 }, untouched},
		"stopped":           {func(c *Compaction) { c.Stopped = func() bool { return true } }, untouched},
	} {
		t.Run(name, func(t *testing.T) {
			l := reopen(t, vfs.NewMem(), 1<<20)
			keyed(t, l, 0, "a=1", "b=1", "c=1")
			compact(t, l, eager(3, 0))
			keyed(t, l, 100, "a=2")
			rules := eager(4, 200)
			c.change(&rules)
			compact(t, l, rules)
			wantPairs(t, l, c.want)
		})
	}
}

func TestAnOverdueActiveSegmentIsCompacted(t *testing.T) {
	l := reopen(t, vfs.NewMem(), 1<<20)
	add(t, l, 0, batchtest.Values(0, "1", "2"))
	rules := eager(2, 100)
	compact(t, l, rules)
	wantPairs(t, l, "0:k=1 1:k=2")
	rules.MaxLagMillis = 99
	compact(t, l, rules)
	wantPairs(t, l, "1:k=2")
}

func TestATombstoneWaitsForItsHorizonAndForEveryReplica(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	keyed(t, l, 0, "a=1", "a", "b=1")
	for _, step := range []struct {
		now, copiedTo int64
		want          string
	}{{1000, 3, "1:a 2:b=1"}, {1009, 3, "1:a 2:b=1"}, {1010, 1, "1:a 2:b=1"}, {1010, 2, "2:b=1"}} {
		rules := eager(3, step.now)
		rules.CopiedTo = step.copiedTo
		compact(t, l, rules)
		disk = disk.PowerCut(nil)
		l = reopen(t, disk, 1<<20)
		wantPairs(t, l, step.want)
	}
	disk.Intercept(func(op vfs.Op, name string) error { return fmt.Errorf("a clean log needs no %s of %s", op, name) })
	compact(t, l, eager(3, 2000))
}

func TestAMarkerOutlivesItsRecordsAndThenGoes(t *testing.T) {
	l := reopen(t, vfs.NewMem(), 1<<20)
	keyed(t, l, 0, "first=1")
	for _, b := range []batch.Batch{
		batch.BuildTransactional(1, 0, 0, []batch.Record{{Key: []byte("a"), Value: []byte("1")}}), batch.Marker{ProducerID: 1, Commit: true}.Batch(0),
	} {
		_, err := l.Append(b, 0, producer.Terms{}, 0)
		must(t, err)
	}
	abortMany(t, l, 1, 2)
	l.Settle(l.EndOffset())
	step := func(now int64, want ...int64) {
		t.Helper()
		compact(t, l, eager(l.EndOffset(), now))
		var got []int64
		for _, b := range readAll(t, l) {
			if b.ProducerID == 1 {
				got = append(got, b.FirstOffset)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("at %d the producer has batches at %v, want %v", now, got, want)
		}
	}
	keyed(t, l, 0, "b=1")
	step(0, 1, 2, 4, 6)
	step(100, 1, 2, 6) // The last one carries the producer's epoch.
	keyed(t, l, 0, "a=2")
	step(200, 2, 6)
	step(210, 6)
	l.Shed(1)
	keyed(t, l, 0, "b=2")
	step(300)
	wantPairs(t, l, "0:first=1 8:a=2 9:b=2")
}

func TestAProducerOutlastsTheLossOfItsUncommittedBatches(t *testing.T) {
	l := reopen(t, vfs.NewMem(), 1<<20)
	keyed(t, l, 0, "first=1")
	add(t, l, 0, batchtest.From(1, 0, 0, batchtest.Values(0, "old")))
	keyed(t, l, 0, "k=new")
	add(t, l, 0, batchtest.From(1, 1, 0, batchtest.Values(0, "uncommitted")))
	must(t, l.roll())
	compact(t, l, eager(3, 0))
	must(t, l.Truncate(3))
	if retry := add(t, l, 0, batchtest.From(1, 0, 0, batchtest.Values(0, "old"))); !retry.Duplicate {
		t.Errorf("a retry was appended: %+v", retry)
	}
	wantPairs(t, l, "0:first=1 2:k=new")
}

func TestFewKeysAtATimeComeToTheSame(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	for range 3 {
		add(t, l, 0, batchtest.Of(batchtest.Record{Key: "a", Value: "v"}, batchtest.Record{Key: "b", Value: "v"}, batchtest.Record{Key: "c", Value: "v"}))
		must(t, l.roll())
	}
	rules := eager(9, 0)
	rules.KeyBytes = 2 * (1 + keyOverheadBytes)
	if passes := compact(t, l, rules); passes != 5 {
		t.Errorf("9 records took %d passes of 2 keys", passes)
	}
	wantPairs(t, l, "6:a=v 7:b=v 8:c=v")
	if names := filesEnding(t, disk, segmentSuffix); len(names) != 2 {
		t.Errorf("small segments were not merged: %v", names)
	}
}
