package seglog

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// placed returns numbered batches as a leader of the epoch stores them.
func placed(from, to int, epoch int32) (data []byte) {
	for i := from; i < to; i++ {
		b := numbered(i)
		b.Place(int64(i), epoch)
		data = append(data, b...)
	}
	return data
}

func stored(t *testing.T, l *Log) (data []byte) {
	t.Helper()
	for _, b := range readAll(t, l) {
		data = append(data, batchtest.Encode(b)...)
	}
	return data
}

func replicate(t *testing.T, l *Log, data []byte) {
	t.Helper()
	err := l.AppendReplicated(data, Source{Epoch: 100}, 0)
	must(t, err)
}

func TestReplicationWritesOncePerSegment(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, int64(3*numberedBytes), 1)
	writes := 0
	disk.Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpWrite {
			writes++
		}
		return nil
	})
	err := l.AppendReplicated(placed(1, 8, 0), Source{}, 0)
	rolled := l.WantsCheckpoint()
	if err != nil || !rolled || writes != 3 || !bytes.Equal(stored(t, l), placed(0, 8, 0)) {
		t.Errorf("%d writes, rolled %t: %v", writes, rolled, err)
	}
	leader := vfs.NewMem()
	fill(t, leader, int64(3*numberedBytes), 8)
	got, _ := disk.List(dir)
	if want, _ := leader.List(dir); !slices.Equal(got, want) {
		t.Errorf("the follower has %v, and the leader %v", got, want)
	}
	if allocations := testing.AllocsPerRun(10, func() { l.Tip() }); allocations > 0 {
		t.Errorf("Tip allocates %v times", allocations)
	}
}

func TestBadReplicatedDataChangesNothing(t *testing.T) {
	flipped := placed(2, 4, 3)
	flipped[len(flipped)-1] ^= 1
	straddling := batch.Batch(batchtest.Encode(batchtest.Values(0, "a", "b")))
	straddling.Place(1, 3)
	for name, data := range map[string][]byte{
		"checksum":      flipped,
		"torn body":     placed(2, 4, 3)[:2*numberedBytes-1],
		"torn header":   placed(2, 4, 3)[:numberedBytes+20],
		"zeros":         append(placed(2, 3, 3), make([]byte, 100)...),
		"repeat":        placed(1, 3, 3),
		"gap":           append(placed(2, 3, 3), placed(4, 5, 3)...),
		"overlap":       straddling,
		"old epoch":     placed(2, 3, 2),
		"falling epoch": append(placed(2, 3, 4), placed(3, 4, 3)...),
		"future epoch":  append(placed(2, 3, 3), placed(3, 4, 6)...),
	} {
		l := reopen(t, vfs.NewMem(), 1<<20)
		replicate(t, l, placed(0, 2, 3))
		if err := l.AppendReplicated(data, Source{Epoch: 5}, 0); !errors.Is(err, batch.ErrDamaged) || !bytes.Equal(stored(t, l), placed(0, 2, 3)) {
			t.Errorf("%s: got %v, and an end of %d", name, err, l.EndOffset())
		}
		replicate(t, l, placed(2, 3, 3))
	}
}

func TestLogCanBeginInsideABatch(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1)
	must(t, l.Reset(6))
	first := batch.Batch(batchtest.Encode(batchtest.Values(0, "a", "b", "c")))
	first.Place(5, 2)
	data := slices.Concat(first, placed(8, 9, 3))
	replicate(t, l, data)
	verified := reopen(t, disk.Kill(), 1)
	must(t, l.Close())
	for _, l := range []*Log{verified, reopen(t, disk, 1)} {
		if l.StartOffset() != 6 || !bytes.Equal(stored(t, l), data) || !slices.Equal(l.Epochs(), []EpochEnd{{2, 8}, {3, 9}}) {
			t.Errorf("the log runs from %d to %d, with epochs %v", l.StartOffset(), l.EndOffset(), l.Epochs())
		}
		must(t, l.Truncate(7))
		if epoch, end := l.Tip(); l.StartOffset() != 6 || end != 6 || epoch != NoEpoch {
			t.Errorf("without that batch, it runs from %d to %d in epoch %d", l.StartOffset(), end, epoch)
		}
	}
}
