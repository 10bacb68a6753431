package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// orderedPrefix begins the idempotent producer's values, which sort as they were sent.
const orderedPrefix = "all-"

// ledger is all that clients were told of one partition. Every value is sent as one record only.
type ledger struct {
	journal   *journal
	partition int32

	mu        sync.Mutex
	committed map[int64]sighting
	ends      map[int32]endRange // by leader epoch
	// ackedEnd follows the last acknowledged record. No batch below it will be sent again.
	ackedEnd, acked int64
	deletedBelow    int64
	anomalies       []string
}

type sighting struct{ value, witness string }

type endRange struct{ first, last int64 }

func newLedger(j *journal, partition int32) *ledger {
	return &ledger{journal: j, partition: partition, committed: map[int64]sighting{}, ends: map[int32]endRange{}}
}

// anomalyf needs mu.
func (l *ledger) anomalyf(format string, args ...any) {
	const enough = 5
	if len(l.anomalies) < enough {
		l.anomalies = append(l.anomalies, fmt.Sprintf(format, args...))
		l.journal.notef("!! partition %d: "+format, append([]any{l.partition}, args...)...)
	}
}

// saw takes records that were acknowledged with acks=all, or shown to a consumer.
func (l *ledger) saw(witness string, records []record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range records {
		if before, known := l.committed[r.offset]; !known {
			l.committed[r.offset] = sighting{r.value, witness}
		} else if before.value != r.value {
			l.anomalyf("inconsistent: offset %d is %s to %s, and was %s to %s", r.offset, r.value, witness, before.value, before.witness)
		}
	}
}

func (l *ledger) sawAck(node int32, offset int64, values []string) {
	for i, value := range values {
		l.saw(fmt.Sprint("the producer at node ", node), []record{{offset + int64(i), value}})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ackedEnd, l.acked = offset+int64(len(values)), l.acked+int64(len(values))
}

// sawEnd takes each leader's answers in order. A deposed leader may still
// answer, so those of different leaders are ordered by epoch and not by time.
func (l *ledger) sawEnd(epoch int32, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, known := l.ends[epoch]
	if !known {
		r.first = end
	} else if end < r.last {
		l.anomalyf("went back: the end offset in epoch %d is %d after %d", epoch, end, r.last)
	}
	l.ends[epoch] = endRange{r.first, end}
}

// allowDeletion returns an offset, at most keep below the last acknowledgement, below which records may now go.
func (l *ledger) allowDeletion(keep int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	below := max(0, l.ackedEnd-keep)
	l.deletedBelow = max(l.deletedBelow, below)
	return below
}

// judge returns what is wrong, given the log that the replicas ended with.
func (l *ledger) judge(final stored) []string {
	l.saw("the final log", recordsIn(final.batches, final.start))
	l.mu.Lock()
	defer l.mu.Unlock()
	if final.start > l.deletedBelow {
		l.anomalyf("lost: the log starts at %d, and only records below %d were deleted", final.start, l.deletedBelow)
	}
	offsets, latest := map[string]int64{}, ""
	for _, offset := range slices.Sorted(maps.Keys(l.committed)) {
		s := l.committed[offset]
		if offset >= final.end {
			l.anomalyf("lost: offset %d was %s to %s, and the log ends at %d", offset, s.value, s.witness, final.end)
		}
		if first, twice := offsets[s.value]; twice {
			l.anomalyf("duplicate: %s is at offsets %d and %d", s.value, first, offset)
		} else if strings.HasPrefix(s.value, orderedPrefix) {
			if s.value < latest {
				l.anomalyf("reordered: %s at offset %d follows %s", s.value, offset, latest)
			}
			latest = s.value
		}
		offsets[s.value] = offset
	}
	var shown int64
	for _, epoch := range slices.Sorted(maps.Keys(l.ends)) {
		if l.ends[epoch].first < shown {
			l.anomalyf("went back: the end offset in epoch %d is %d after %d", epoch, l.ends[epoch].first, shown)
		}
		shown = l.ends[epoch].last
	}
	if final.end < shown {
		l.anomalyf("went back: the log ends at %d after %d", final.end, shown)
	}
	return l.anomalies
}

func TestLedgerNamesEachAnomaly(t *testing.T) {
	for want, history := range map[string]func(*ledger){
		"":             func(l *ledger) { l.sawAck(1, 0, []string{"all-1", "all-2"}); l.sawEnd(2, 2); l.sawEnd(1, 1) },
		"inconsistent": func(l *ledger) { l.sawAck(1, 0, []string{"all-1"}); l.saw("a consumer", []record{{0, "one-1"}}) },
		"lost":         func(l *ledger) { l.sawAck(1, 2, []string{"all-1"}) },
		"duplicate":    func(l *ledger) { l.sawAck(1, 0, []string{"all-1", "all-1"}) },
		"reordered":    func(l *ledger) { l.sawAck(1, 0, []string{"all-2", "all-1"}) },
		"went back":    func(l *ledger) { l.sawEnd(1, 2); l.sawEnd(2, 1) },
	} {
		l := newLedger(new(journal), 0)
		history(l)
		if got, _, _ := strings.Cut(strings.Join(l.judge(stored{end: 2}), "\n"), ":"); got != want {
			t.Errorf("got %q, want %q", l.anomalies, want)
		}
	}
}
