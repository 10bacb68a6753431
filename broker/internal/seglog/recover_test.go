package seglog

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const firstSegment = dir + "/00000000000000000000.log"

func numbered(i int) batch.Batch {
	return batchtest.Encode(batchtest.From(1, 0, int32(i), batchtest.Values(int64(i), "value")))
}

var numberedBytes = len(numbered(0))

func fill(t *testing.T, disk vfs.FS, segmentBytes int64, batches int) *Log {
	t.Helper()
	l := reopen(t, disk, segmentBytes)
	for i := range batches {
		_, err := l.Append(numbered(i), 0, producer.Terms{}, 0)
		must(t, err)
	}
	return l
}

// wantEnd also checks that the producer's state agrees with what is left.
func wantEnd(t *testing.T, l *Log, end int) {
	t.Helper()
	if got := len(readAll(t, l)); got != end {
		t.Fatalf("%d batches survived, want %d", got, end)
	}
	for i := max(end-1, 0); i <= end; i++ {
		appended, err := l.Append(numbered(i), 1, producer.Terms{}, 0)
		if err != nil || appended.BaseOffset != int64(i) || appended.Duplicate != (i < end) {
			t.Fatalf("sending batch %d to a log of %d: %+v, %v", i, end, appended, err)
		}
	}
}

func TestTailTornAtEveryByte(t *testing.T) {
	for _, checkpointed := range []bool{false, true} {
		for size := 0; size <= 4*numberedBytes; size++ {
			disk := vfs.NewMem()
			if l := fill(t, disk, 1<<20, 4); checkpointed {
				l.takeSnapshot()
				must(t, l.Close())
			}
			f, err := disk.Open(firstSegment)
			must(t, err)
			must(t, f.Truncate(int64(size)))
			wantEnd(t, reopen(t, disk, 1<<20), size/numberedBytes)
			wantEnd(t, reopen(t, disk, 1<<20), size/numberedBytes+1)
		}
	}
}

func TestTheNewestRecordsAreVerifiedEvenBehindAnEmptySegment(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, 1<<20, 5)
	must(t, l.Truncate(4))
	must(t, l.Close())
	f, err := disk.Open(firstSegment)
	must(t, err)
	must(t, f.Truncate(int64(3*numberedBytes+1)))
	wantEnd(t, reopen(t, disk, 1<<20), 3)
}

func TestDamageAtEveryByteCutsTheLogThere(t *testing.T) {
	for at := range 3 * numberedBytes {
		if field := at % numberedBytes; field >= 12 && field < 16 {
			continue // the format leaves the leader epoch out of the checksum
		}
		disk := vfs.NewMem()
		fill(t, disk, int64(3*numberedBytes), 8)
		data, err := vfs.ReadFile(disk, firstSegment)
		must(t, err)
		data[at] ^= 0x10
		must(t, vfs.WriteFile(disk, firstSegment, data))
		wantEnd(t, reopen(t, disk, 1<<20), at/numberedBytes)
		if names, _ := disk.List(dir); len(names) != 1 {
			t.Fatalf("damage at %d left %v", at, names)
		}
	}
}

func TestRecoveryReadsOnlyPastTheCheckpoint(t *testing.T) {
	disk := vfs.NewMem()
	must(t, fill(t, disk, int64(3*numberedBytes), 8).Checkpoint())
	var read []string
	disk.Intercept(func(op vfs.Op, name string) error {
		if op == vfs.OpRead && strings.HasSuffix(name, segmentSuffix) {
			read = append(read, name)
		}
		return nil
	})
	l := reopen(t, disk, 1<<20)
	if want := []string{l.fileName(6, segmentSuffix)}; !slices.Equal(read, want) {
		t.Errorf("read %v, want %v", read, want)
	}
	must(t, vfs.WriteFile(disk, l.fileName(0, indexSuffix), []byte("not an index")))
	wantEnd(t, l, 8)
}

func TestDamagedCheckpointIsRefused(t *testing.T) {
	disk := vfs.NewMem()
	fill(t, disk, 1<<20, 1)
	must(t, vfs.WriteFile(disk, dir+"/"+checkpointName, make([]byte, 40)))
	if _, err := Open(dir, optionsFor(disk, 1<<20), 0); err == nil || !strings.Contains(err.Error(), "checkpoint is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestFailedWriteOrSyncTakesTheLogOffline(t *testing.T) {
	injected := errors.New("injected")
	for failing, wantOffline := range map[vfs.Op]bool{vfs.OpWrite: true, vfs.OpSync: true, vfs.OpSyncDir: true, vfs.OpCreate: false} {
		disk := vfs.NewMem()
		l := fill(t, disk, int64(numberedBytes), 1)
		disk.Intercept(func(op vfs.Op, _ string) error {
			if op == failing {
				return injected
			}
			return nil
		})
		_, err := l.Append(numbered(1), 0, producer.Terms{}, 0)
		if err = errors.Join(err, l.Sync()); !errors.Is(err, injected) {
			t.Fatalf("%s: got %v", failing, err)
		}
		disk.Intercept(func(vfs.Op, string) error { return nil })
		retry, err := l.Append(numbered(1), 0, producer.Terms{}, 0)
		if (err != nil) != wantOffline || (l.Sync() != nil) != wantOffline || retry.Duplicate {
			t.Errorf("after a failed %s: %+v, %v", failing, retry, err)
		}
	}
}
