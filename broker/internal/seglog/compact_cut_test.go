package seglog

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestCompactionSealsNoSegmentInTheMiddleOfATruncation(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, 1<<20, 4)
	overdue := eager(2, 1000)
	overdue.MaxLagMillis = 1
	var begun atomic.Bool
	var compacted error
	done := make(chan struct{})
	disk.Intercept(func(_ vfs.Op, name string) error {
		if strings.Contains(name, checkpointName) && !begun.Swap(true) {
			go func() {
				defer close(done)
				_, compacted = l.Compact(overdue)
			}()
			// A pass that rightly waits for the truncation gives no sign of it.
			select {
			case <-done:
			case <-time.After(50 * time.Millisecond):
			}
		}
		return nil
	})
	must(t, l.Truncate(2))
	<-done
	must(t, compacted)
	replicate(t, l, placed(2, 4, 0))
	// If two segments shared a file, this would remove it.
	must(t, l.Trim(2))
	must(t, l.Close())
	if got := readAll(t, reopen(t, disk, 1<<20)); len(got) != 2 {
		t.Errorf("%d batches are left, want 2", len(got))
	}
}

func TestAResetOutlivesAPassThatRemovesItsOwnFile(t *testing.T) {
	disk := vfs.NewMem()
	l := fill(t, disk, int64(numberedBytes), 3)
	writing, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
	pause := sync.OnceFunc(func() {
		close(writing)
		<-resume
	})
	var removing atomic.Bool
	disk.Intercept(func(op vfs.Op, name string) error {
		switch {
		case !strings.HasSuffix(name, "-1"+segmentSuffix):
		case op == vfs.OpWrite:
			pause()
			return errInterrupted // as its next read would
		case op == vfs.OpRemove && !removing.Swap(true):
			// The reset has listed the file, and the pass gets there first.
			close(resume)
			must(t, <-done)
		}
		return nil
	})
	go func() {
		_, err := l.Compact(eager(3, 0))
		done <- err
	}()
	<-writing
	must(t, l.Reset(10))
}
