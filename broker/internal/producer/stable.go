package producer

import (
	"math"
	"slices"
)

// hold is a transaction that was the oldest open one when its marker came. It
// keeps the last stable offset at first until that marker is committed, since
// a new leader may not have it. Among a table's holds both offsets rise.
type hold struct{ first, marker int64 }

func (t *Table) close(first, marker int64) {
	i, _ := slices.BinarySearch(t.open, first)
	if t.open = slices.Delete(t.open, i, i+1); i == 0 {
		t.holds = append(t.holds, hold{first, marker})
	}
}

// Settle lets go of the transactions whose markers lie below the high watermark.
func (t *Table) Settle(highWatermark int64) {
	for len(t.holds) > 0 && t.holds[0].marker < highWatermark {
		t.holds = t.holds[1:]
	}
}

// FirstUnstable returns where the oldest transaction begins that is open or not
// settled, or math.MaxInt64.
func (t *Table) FirstUnstable() int64 {
	first := int64(math.MaxInt64)
	if len(t.holds) > 0 {
		first = t.holds[0].first
	}
	if len(t.open) > 0 {
		first = min(first, t.open[0])
	}
	return first
}

// listOpen works out open from the sessions.
func (t *Table) listOpen() {
	t.open = nil
	for _, s := range t.sessions {
		if s.inTransaction() {
			t.open = append(t.open, s.transaction.Offset)
		}
	}
	slices.Sort(t.open)
}
