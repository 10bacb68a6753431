package loadgen

import (
	"sync/atomic"
	"time"
)

const (
	// dueBins divide the run. A backlog is summed over them, so that a message
	// that is stored twice, or delivered unacknowledged, cannot hide a later one that waits.
	dueBins = 2048
	// maxBacklogs is how many subscriptions have their own line in an interval.
	maxBacklogs = 8
)

// dueCounts counts messages by when they were due.
type dueCounts struct {
	width time.Duration
	bins  [dueBins]atomic.Int64
}

// newDueCounts leaves room for a load that faults prolong.
func newDueCounts(w *Workload) *dueCounts { return &dueCounts{width: 2*w.planned()/dueBins + 1} }

// tallier adds to dueCounts, with one shared write for each run of messages in one bin.
type tallier struct {
	counts   *dueCounts
	from, to time.Duration
	n        int64
}

func (t *tallier) add(due time.Duration) {
	if due < t.from || due >= t.to {
		t.flush()
		t.from = due.Truncate(t.counts.width)
		t.to = t.from + t.counts.width
	}
	t.n++
}

func (t *tallier) flush() {
	if t.n > 0 {
		t.counts.bins[min(max(t.from/t.counts.width, 0), dueBins-1)].Add(t.n)
		t.n = 0
	}
}

func (c *dueCounts) add(dues []time.Duration) {
	t := tallier{counts: c}
	for _, due := range dues {
		t.add(due)
	}
	t.flush()
}

// backlog is what was written for a subscription, and what it has been given.
type backlog struct{ written, delivered *dueCounts }

func (b backlog) size() (n int64) {
	for i := range b.written.bins {
		n += max(0, b.written.bins[i].Load()-b.delivered.bins[i].Load())
	}
	return n
}

// frontier tells, in one partition, a message's first delivery from later ones.
type frontier struct{ offset, due atomic.Int64 }

// first also goes by the due time, since a log that was truncated uses its offsets again.
func (f *frontier) first(offset int64, due time.Duration) bool {
	if newer := raise(&f.due, int64(due)+1); newer {
		f.offset.Store(offset + 1)
		return true
	}
	return raise(&f.offset, offset+1)
}
