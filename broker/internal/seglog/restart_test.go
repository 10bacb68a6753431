package seglog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// countingFS counts the bytes that are read from its files.
type countingFS struct {
	vfs.FS
	read int
}

type countingFile struct {
	vfs.File
	disk *countingFS
}

func (d *countingFS) Open(name string) (vfs.File, error) {
	f, err := d.FS.Open(name)
	return countingFile{f, d}, err
}

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.read += len(p)
	return f.File.ReadAt(p, offset)
}

// pour appends batches of about 4 KiB, and checkpoints as a partition does.
func pour(t failer, l *Log, bytes int64) {
	b := batchtest.Encode(batchtest.Values(0, strings.Repeat("x", 4000)))
	for end := l.Size() + bytes; l.Size() < end; {
		_, err := l.Append(b, 0, producer.Terms{}, 0)
		if must(t, err); l.WantsCheckpoint() {
			must(t, l.Checkpoint())
		}
	}
}

func TestRecoveryReadsTheTailAndNotTheSegment(t *testing.T) {
	const interval, slack = 256 * kib, 16 * kib
	for _, size := range []int64{mib + 100*kib, 8*mib + 200*kib} {
		disk := vfs.NewMem()
		l := reopen(t, disk, 1<<30)
		l.options.CheckpointBytes = interval
		pour(t, l, size)
		recoverFrom := func(disk vfs.FS, tail int64) *Log {
			t.Helper()
			counted := &countingFS{FS: disk}
			recovered := reopen(t, counted, 1<<30)
			if read := int64(counted.read); read < tail || read > tail+slack {
				t.Errorf("with a tail of %d in %d bytes, recovery read %d", tail, size, read)
			}
			return recovered
		}
		if l.bytesToReplay < interval/4 || l.bytesToReplay >= interval {
			t.Fatalf("%d bytes left a tail of %d", size, l.bytesToReplay)
		}
		recoverFrom(disk.PowerCut(nil), 0)
		killed := disk.Kill()
		l = recoverFrom(killed, l.bytesToReplay)

		// A recovered log carries on with its index file, and a sync brings the checkpoint forward.
		l.options.CheckpointBytes = interval
		must(t, l.Sync())
		pour(t, l, 1)
		l = recoverFrom(killed.Kill(), 4*kib)
		for offset := int64(0); offset < l.EndOffset(); offset += 97 {
			slice, err := l.Read(Query{Offset: offset, Limit: l.EndOffset(), AtLeastOne: true})
			if must(t, err); batchtest.Decode(bytesOf(t, slice.Span))[0].FirstOffset != offset {
				t.Fatalf("offset %d is not found", offset)
			}
		}
	}
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	disk := vfs.NewMem()
	l := reopen(t, disk, 1<<30)
	l.options.CheckpointBytes = 16 * kib
	pour(t, l, 60*kib)
	name := l.fileName(0, indexSuffix)
	good, err := vfs.ReadFile(disk, name)
	must(t, err)
	for at := 0; at < len(good); at += 5 {
		damaged := disk.Kill()
		data := append([]byte(nil), good...)
		data[at] ^= 1
		must(t, vfs.WriteFile(damaged, name, data))
		recovered := reopen(t, damaged, 1<<30)
		if got := len(readAll(t, recovered)); got != int(l.EndOffset()) {
			t.Fatalf("with damage at %d, %d batches are left", at, got)
		}
		recovered.takeSnapshot()
		must(t, recovered.Checkpoint())
		if data, _ = vfs.ReadFile(damaged, name); !strings.HasPrefix(string(data), string(good)) {
			t.Fatalf("damage at %d was not repaired", at)
		}
	}
}

// BenchmarkRecovery opens a log on the real disk as kill -9 leaves it, with its pages cached.
func BenchmarkRecovery(b *testing.B) {
	for _, c := range []struct{ logMiB, tailMiB int64 }{{16, 4}, {128, 4}, {960, 4}, {128, 1}, {128, 16}, {128, 63}} {
		b.Run(fmt.Sprintf("log=%dMiB/tail=%dMiB", c.logMiB, c.tailMiB), func(b *testing.B) {
			disk, err := vfs.OpenDisk(b.TempDir())
			must(b, err)
			kill := func(l *Log) {
				for _, s := range l.shutDown() {
					s.file.Close()
				}
			}
			l := reopen(b, disk, 1<<30)
			pour(b, l, (c.logMiB-c.tailMiB)*mib)
			l.takeSnapshot()
			pour(b, l, c.tailMiB*mib)
			kill(l)
			counted := &countingFS{FS: disk}
			for b.Loop() {
				kill(reopen(b, counted, 1<<30))
			}
			b.ReportMetric(float64(counted.read)/float64(b.N)/mib, "MiB-read/op")
		})
	}
}
