package seglog

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// TestTransactionsSurviveWhateverHappensToALog runs half of its seeds with compaction.
func TestTransactionsSurviveWhateverHappensToALog(t *testing.T) {
	for seed := range uint64(36) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			luck, compacted := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
			disk, segmentBytes := vfs.NewMem(), []int64{400, 2000, 12_000}[seed%3]
			open := func() *Log {
				l := reopen(t, disk, segmentBytes)
				l.options.CheckpointBytes = 1500
				return l
			}
			var h history
			var highWatermark int64
			l, epoch := open(), int32(0)
			boundary := func(from int64) int64 { return max(from, h.upTo(from+luck.Int64N(h.end()-from+1)).end()) }
			for step := range int64(40) {
				for range 1 + luck.IntN(8) {
					h.grow(t, l, epoch, luck)
				}
				switch luck.IntN(8) {
				case 0:
					end := boundary(highWatermark)
					if !compacted && luck.IntN(2) == 0 && l.StartOffset() == 0 {
						end = boundary(0) // an unclean election
					}
					if end > l.StartOffset() {
						highWatermark = min(highWatermark, end)
						must(t, l.Truncate(end))
						h, epoch = h.upTo(end), epoch+1
					}
				case 1:
					disk = disk.Kill()
					l, epoch = open(), epoch+1
				case 2:
					must(t, errors.Join(l.syncBelow(highWatermark), l.Checkpoint()))
					disk = disk.PowerCut(luck)
					l, epoch = open(), epoch+1
					h = h.upTo(l.EndOffset())
				case 3:
					if lastStable, _ := h.stable(highWatermark); seed%4 >= 2 {
						must(t, l.Trim(luck.Int64N(lastStable+1)))
					}
				case 4:
					must(t, l.Checkpoint())
					l.Shed(0)
					l.Shed(0)
				default:
					highWatermark = boundary(highWatermark)
				}
				if lastStable, _ := h.stable(highWatermark); compacted && luck.IntN(2) == 0 {
					c := eager(lastStable, 4*step)
					c.KeyBytes = []int64{400, 1 << 20}[luck.IntN(2)]
					l.Settle(highWatermark)
					_, err := l.Compact(c)
					must(t, err)
				}
				h.verifyAfter(t, l, highWatermark, compacted, luck)
			}
		})
	}
}

// verifyAfter also checks a follower that copies the log now and is restarted.
func (h history) verifyAfter(t *testing.T, l *Log, highWatermark int64, compacted bool, luck *rand.Rand) {
	t.Helper()
	h.verify(t, l, highWatermark, compacted, luck)
	if l.StartOffset() == 0 {
		h.verifyProducers(t, l)
	}
	if luck.IntN(8) > 0 || l.StartOffset() == l.EndOffset() {
		return
	}
	disk := vfs.NewMem()
	follower := reopen(t, disk, 3000)
	must(t, follower.Reset(l.StartOffset()))
	copyLog(t, follower, l, 1+luck.Int64N(3000))
	follower = reopen(t, disk.Kill(), 3000)
	if lastStable, _ := h.stable(highWatermark); lastStable >= l.StartOffset() {
		h.verify(t, follower, highWatermark, compacted, luck)
	}
	if l.StartOffset() == 0 {
		h.verifyProducers(t, follower)
	}
}

// abortMany appends transactions of one record each, and aborts them.
func abortMany(t *testing.T, l *Log, id int64, count int) {
	t.Helper()
	for range count {
		for _, b := range []batch.Batch{batch.BuildTransactional(id, 0, 0, []batch.Record{{Key: []byte("k")}}), batch.Marker{ProducerID: id}.Batch(0)} {
			_, err := l.Append(b, 0, producer.Terms{}, 0)
			must(t, err)
		}
		if l.WantsCheckpoint() {
			must(t, l.Checkpoint())
		}
	}
}

func filesEnding(t *testing.T, disk vfs.FS, suffix string) []string {
	t.Helper()
	names, err := disk.List(dir)
	must(t, err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

func TestAbortedTransactionsArePagedOut(t *testing.T) {
	const count = 3*abortedPerPage + 10
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<20)
	// One long transaction lies around all the others.
	_, err := l.Append(batch.BuildTransactional(1, 0, 0, []batch.Record{{}}), 0, producer.Terms{}, 0)
	must(t, err)
	abortMany(t, l, 2, count)
	abortMany(t, l, 1, 1)
	if len(l.aborted.newest) >= abortedPerPage {
		t.Errorf("%d are in memory", len(l.aborted.newest))
	}
	check := func(l *Log, pages int) {
		t.Helper()
		if got := consume(t, l, l.StartOffset(), min(l.FirstUnstable(), l.EndOffset()), 20_000); len(got) > 0 {
			t.Fatalf("%+v was delivered", got[0])
		}
		if got := filesEnding(t, l.options.Files.FS(), abortedSuffix); len(got) != pages {
			t.Fatalf("the pages are %v, want %d", got, pages)
		}
	}
	l.Settle(math.MaxInt64)
	check(l, 3)
	if slice, err := l.Read(Query{Limit: 1, AtLeastOne: true, ListAborted: true}); err != nil || len(slice.Aborted) != 1 {
		t.Errorf("the first batch comes with %d aborted transactions: %v", len(slice.Aborted), err)
	}
	killed := reopen(t, disk.Kill(), 1<<20)
	killed.Settle(math.MaxInt64)
	check(killed, 2) // The checkpoint still has the third in itself.

	must(t, l.Truncate(5*abortedPerPage))
	abortMany(t, l, 2, 1)
	abortMany(t, l, 1, 1)
	must(t, errors.Join(l.Trim(3*abortedPerPage), l.Sync()))
	for _, l := range []*Log{l, reopen(t, disk.PowerCut(nil), 1<<20)} {
		l.Settle(math.MaxInt64)
		check(l, 1)
	}
	must(t, disk.Remove(dir+"/"+filesEnding(t, disk, abortedSuffix)[0]))
	if _, err := Open(dir, optionsFor(disk, 1<<20), 0); err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("without a page: %v", err)
	}
}
