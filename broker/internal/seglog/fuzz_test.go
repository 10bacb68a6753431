package seglog

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Whatever happens to one of its files, a log is refused, or is found damaged, or holds only what was written.
func FuzzRecovery(f *testing.F) {
	const segmentBytes = 20 << 10
	sound := vfs.NewMem()
	l := reopen(f, sound, segmentBytes)
	for i := range int32(24) {
		add(f, l, i/10, batchtest.From(7, 0, i, batchtest.Values(int64(i), strings.Repeat("v", 100*int(i)+1000))))
		if i == 15 {
			must(f, l.Checkpoint())
		}
	}
	written := readAll(f, l)
	names, err := sound.List(dir)
	must(f, err)
	for i := range names {
		f.Add(uint8(i), uint16(0), []byte{0, 0, 0, 0, 0, 0, 0, 1}, false, false)
		f.Add(uint8(i), uint16(30), []byte{0xff}, true, true)
	}
	f.Fuzz(func(t *testing.T, file uint8, at uint16, patch []byte, cutShort, reseal bool) {
		disk, name := sound.Kill(), path.Join(dir, names[int(file)%len(names)])
		data, err := vfs.ReadFile(disk, name)
		must(t, err)
		from := int(at) % (len(data) + 1)
		if rest := data[min(from+len(patch), len(data)):]; cutShort {
			data = slices.Concat(data[:from], patch)
		} else {
			data = slices.Concat(data[:from], patch, rest)
		}
		// With a good checksum the checkpoint can say anything, which only must not end in a panic.
		if reseal = reseal && path.Base(name) == checkpointName; reseal {
			data = appendChecksum(data[:max(len(data)-4, 0)])
		}
		must(t, vfs.WriteFile(disk, name, data))
		l, err := Open(dir, optionsFor(disk, segmentBytes), 0)
		if err != nil {
			return
		}
		for offset := l.StartOffset(); offset < l.EndOffset(); {
			if offset, _, err = l.Scrub(offset); err != nil {
				must(t, l.SetAside())
				return
			}
		}
		if reseal {
			return
		}
		for i, b := range readAll(t, l) {
			// The epoch of a batch past the checkpoint is recorded nowhere else.
			if i >= len(written) || !reflect.DeepEqual(withoutEpoch(b), withoutEpoch(written[i])) {
				t.Fatalf("batch %d was never written: %+v", i, b)
			}
		}
	})
}

func withoutEpoch(b kmsg.RecordBatch) kmsg.RecordBatch {
	b.PartitionLeaderEpoch = 0
	return b
}
