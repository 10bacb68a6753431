package seglog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

var threeBatches = int64(3 * numberedBytes)

// changes begin from the log that beforeChange makes, and lead to the given offsets.
var changes = map[string]struct {
	run        func(*Log) error
	start, end int
}{
	"truncate the active segment":   {func(l *Log) error { return l.Truncate(13) }, 4, 13},
	"truncate at a segment's base":  {func(l *Log) error { return l.Truncate(9) }, 4, 9},
	"truncate below the checkpoint": {func(l *Log) error { return l.Truncate(5) }, 4, 5},
	"reset downwards":               {func(l *Log) error { return l.Reset(0) }, 0, 0},
	"reset inside":                  {func(l *Log) error { return l.Reset(6) }, 6, 6},
	"reset upwards":                 {func(l *Log) error { return l.Reset(20) }, 20, 20},
	"replicate": {func(l *Log) error {
		err := l.AppendReplicated(placed(14, 20, 0), Source{}, 0)
		return errors.Join(err, l.Sync())
	}, 4, 20},
}

// beforeChange returns a log from 4 to 14 that is synced to 10, with a trimmed file still pinned.
func beforeChange(t *testing.T) (*vfs.Mem, *Log) {
	disk := vfs.NewMem()
	l := fill(t, disk, threeBatches, 10)
	_, err := l.Read(Query{Limit: 1, AtLeastOne: true})
	must(t, errors.Join(err, l.Sync(), l.Checkpoint(), l.Trim(4)))
	replicate(t, l, placed(10, 14, 0))
	return disk, l
}

// crashes returns the disk as kills and power cuts leave it before each operation of run.
func crashes(disk *vfs.Mem, luck *rand.Rand, run func()) (found []*vfs.Mem) {
	disk.Intercept(func(vfs.Op, string) error {
		found = append(found, disk.Kill(), disk.PowerCut(nil), disk.PowerCut(luck), disk.PowerCut(luck))
		return nil
	})
	run()
	disk.Intercept(func(vfs.Op, string) error { return nil })
	return found
}

func TestCrashAtEveryOperationOfAChange(t *testing.T) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			luck := rand.New(rand.NewPCG(1, 2))
			check := func(disk *vfs.Mem, returned bool) {
				l := reopen(t, disk, threeBatches)
				start, end := int(l.StartOffset()), int(l.EndOffset())
				isOld := start == 4 && end >= 10 && end <= max(14, c.end)
				if (start != c.start || end != c.end) && (returned || !isOld) || !bytes.Equal(stored(t, l), placed(start, end, 0)) {
					t.Fatalf("recovered %d to %d; the change had returned: %t", start, end, returned)
				}
				// Nothing that was dropped may join or displace what comes next.
				replicate(t, l, placed(end, end+4, 1))
				must(t, l.Sync())
				want := append(placed(start, end, 0), placed(end, end+4, 1)...)
				if !bytes.Equal(stored(t, reopen(t, disk.PowerCut(luck), threeBatches)), want) {
					t.Fatalf("a log recovered at %d did not keep its next records", end)
				}
			}
			disk, l := beforeChange(t)
			for i, crashed := range crashes(disk, luck, func() { must(t, c.run(l)) }) {
				check(crashed.Kill(), false)
				if i%4 == 0 {
					for _, twice := range crashes(crashed, luck, func() { reopen(t, crashed, threeBatches) }) {
						check(twice, false)
					}
				}
			}
			check(disk.PowerCut(nil), true)
			for range 20 {
				check(disk.PowerCut(luck), true)
			}
		})
	}
}

func TestFailureAtEveryOperationOfAChange(t *testing.T) {
	injected := errors.New("injected")
	for name, c := range changes {
		for n := 0; ; n++ {
			disk, l := beforeChange(t)
			var failed vfs.Op
			countdown := n
			disk.Intercept(func(op vfs.Op, _ string) error {
				if countdown--; countdown != -1 {
					return nil
				}
				failed = op
				return injected
			})
			err := c.run(l)
			if failed == "" {
				must(t, err)
				break
			}
			mustStop := failed == vfs.OpWrite || failed == vfs.OpSync || failed == vfs.OpSyncDir || failed == vfs.OpTruncate
			if mustStop && (!errors.Is(err, injected) || l.Err() == nil || c.run(l) == nil) {
				t.Errorf("%s: failing operation %d, a %s, gave %v and left the log in service", name, n, failed, err)
			}
			if l.Err() != nil {
				if err := l.Close(); !errors.Is(err, injected) {
					t.Errorf("%s: closing an offline log gave %v", name, err)
				}
				l = reopen(t, disk, threeBatches)
			}
			if !bytes.Equal(stored(t, l), placed(int(l.StartOffset()), int(l.EndOffset()), 0)) {
				t.Errorf("%s: failing operation %d, a %s, damaged the log", name, n, failed)
			}
		}
	}
}
