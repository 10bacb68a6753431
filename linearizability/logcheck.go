package linearizability

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// logCheck tests every offset that the broker claimed, in an acknowledgement
// or a delivery, against the log as it was read back. The read-back's own
// offsets are tested against the order in which it arrived. Offsets thus only
// bring together the events about one place in the log; none is believed.
//
// The log is cut into windows of consecutive offsets, and a shard of windows is
// in memory at a time.
type logCheck struct {
	ledger  *ledger
	found   *findings
	options Options
	model   logModel

	// windows numbers, in log order, the windows in which anything was read.
	windows    map[windowID]int
	lastWindow windowID
	lastNumber int

	reach     map[viewPartition]*reach
	lastKey   viewPartition
	lastReach *reach
}

type windowID struct {
	partition partitionID
	index     int64
}

type viewPartition struct {
	partition partitionID
	view      history.View
}

// reach is how far a view got in a partition.
type reach struct {
	highest int64
	// process is the one that read there last, at offset last.
	process uint32
	last    int64
}

// entry is all that is known of one offset.
type entry struct {
	msg history.MessageID
	// began and acked time the send, when the broker acknowledged it at this offset.
	began, acked time.Duration
	// firstRead is when a live subscription first got it, or never.
	firstRead time.Duration

	inLog, timed, damaged, damagedInLog, disputed bool
}

const never = time.Duration(math.MaxInt64)

func newLogCheck(ledger *ledger, found *findings, options Options) *logCheck {
	return &logCheck{
		ledger: ledger, found: found, options: options,
		model:      logModel{found: found, timeout: options.porcupineTimeout},
		windows:    map[windowID]int{},
		lastNumber: -1,
		reach:      map[viewPartition]*reach{},
	}
}

// claimsOffset reports whether the event says what is at some offset.
func claimsOffset(e *history.Event) bool {
	return e.Pos.Offset != history.NoOffset &&
		(e.Kind == history.Read || (e.Kind == history.Complete && e.Outcome == history.OK))
}

func (c *logCheck) windowOf(p history.Position) windowID {
	return windowID{partitionOf(p), p.Offset >> c.options.windowBits}
}

// survey learns, from a first pass over the events, which windows exist.
func (c *logCheck) survey(process uint32, e *history.Event) {
	if e.Kind != history.Read || !claimsOffset(e) {
		return
	}
	if w := c.windowOf(e.Pos); w != c.lastWindow || len(c.windows) == 0 {
		c.lastWindow, c.windows[w] = w, 0
	}
	key := viewPartition{partitionOf(e.Pos), e.View}
	r := c.reachOf(key)
	if r == nil {
		c.reach[key] = &reach{highest: e.Pos.Offset, process: process, last: e.Pos.Offset}
		return
	}
	if e.View == history.ReadBack && process == r.process && e.Pos.Offset <= r.last {
		c.found.add(InconsistentOffset, func() string {
			return fmt.Sprintf("The read-back got %s after offset %d.", c.found.place(e.Pos), r.last)
		}, e.Msg)
	}
	*r = reach{highest: max(r.highest, e.Pos.Offset), process: process, last: e.Pos.Offset}
}

func (c *logCheck) reachOf(key viewPartition) *reach {
	if c.lastReach == nil || key != c.lastKey {
		c.lastKey, c.lastReach = key, c.reach[key]
	}
	return c.lastReach
}

// windowNumber returns -1 for a position in no window.
func (c *logCheck) windowNumber(p history.Position) int {
	if w := c.windowOf(p); c.lastNumber < 0 || w != c.lastWindow {
		number, known := c.windows[w]
		if !known {
			return -1
		}
		c.lastWindow, c.lastNumber = w, number
	}
	return c.lastNumber
}

func (c *logCheck) run(ctx context.Context, h *history.Reader) error {
	order := slices.SortedFunc(maps.Keys(c.windows), func(a, b windowID) int {
		return cmp.Or(cmp.Compare(a.partition.topic, b.partition.topic),
			cmp.Compare(a.partition.partition, b.partition.partition), cmp.Compare(a.index, b.index))
	})
	for number, w := range order {
		c.windows[w] = number
	}
	c.model.plan(c.ledger.views[history.ReadBack].reads, c.options.porcupineBudget)

	perShard := c.options.windowsPerShard
	shards, err := spill(ctx, h, c.options.TempDir, (len(order)+perShard-1)/perShard, func(e *history.Event) int {
		if !claimsOffset(e) {
			return -1
		}
		number := c.windowNumber(e.Pos)
		if number < 0 {
			c.claim(&entry{}, e)
			return -1
		}
		return number / perShard
	})
	if err != nil {
		return err
	}
	defer shards.remove()

	entries := make([]entry, min(perShard, len(order))<<c.options.windowBits)
	for shard := 0; shard*perShard < len(order); shard++ {
		clear(entries)
		windows := order[shard*perShard : min((shard+1)*perShard, len(order))]
		if err := c.checkShard(ctx, shards, shard, windows, entries); err != nil {
			return err
		}
	}
	return nil
}

func (c *logCheck) checkShard(ctx context.Context, shards *spillFile, shard int, windows []windowID, entries []entry) error {
	size := 1 << c.options.windowBits
	// The log must be in place before any claim is held against it.
	for _, step := range []func(*entry, *history.Event){c.place, c.claim} {
		err := shards.scan(ctx, shard, func(e *history.Event) {
			first := c.windowNumber(e.Pos) % c.options.windowsPerShard * size
			step(&entries[first+int(e.Pos.Offset)&(size-1)], e)
		})
		if err != nil {
			return err
		}
	}
	for i, w := range windows {
		window := entries[i*size : (i+1)*size]
		start := history.Position{Topic: w.partition.topic, Partition: w.partition.partition, Offset: w.index << c.options.windowBits}
		c.notePassed(start, window)
		c.model.check(start, window)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (c *logCheck) place(at *entry, e *history.Event) {
	switch {
	case e.Kind != history.Read:
	case e.Outcome != history.OK:
		if !at.damaged {
			c.found.damageAt(e)
		}
		at.damaged = true
		at.damagedInLog = at.damagedInLog || e.View == history.ReadBack
	case e.View == history.ReadBack && !at.inLog:
		at.msg, at.inLog, at.firstRead = e.Msg, true, never
	}
}

func (c *logCheck) claim(at *entry, e *history.Event) {
	if e.Outcome != history.OK || (e.Kind == history.Read && e.View == history.ReadBack) {
		return
	}
	back := &c.ledger.views[history.ReadBack]
	switch {
	case at.inLog && at.msg == e.Msg && e.Kind == history.Complete:
		at.began, at.acked, at.timed = e.Began, e.At, true
	case at.inLog && at.msg == e.Msg:
		at.firstRead = min(at.firstRead, e.At)
	case at.damagedInLog && !at.inLog:
		c.ledger.damaged.add(e.Msg)
	case back.seen.has(e.Msg):
		c.dispute(at, e)
	default:
		if at.inLog {
			c.dispute(at, e)
		}
		if r := c.reachOf(viewPartition{partitionOf(e.Pos), history.ReadBack}); r != nil && e.Pos.Offset <= r.highest {
			back.passed.add(e.Msg)
		}
	}
}

func (c *logCheck) dispute(at *entry, e *history.Event) {
	if at.disputed {
		return
	}
	at.disputed = true
	holds, involved := "nothing", []history.MessageID{e.Msg}
	if at.inLog {
		holds, involved = at.msg.String(), append(involved, at.msg)
	}
	c.found.add(InconsistentOffset, func() string {
		return fmt.Sprintf("The broker put message %v at %s, where the log holds %s.", e.Msg, c.found.place(e.Pos), holds)
	}, involved...)
}

// notePassed tells the ledger which messages of a window each subscription
// went past without getting them intact.
func (c *logCheck) notePassed(start history.Position, window []entry) {
	for i := 1; i < len(c.ledger.views); i++ {
		v, r := &c.ledger.views[i], c.reachOf(viewPartition{partitionOf(start), history.View(i)})
		if r == nil {
			continue
		}
		for j := range window {
			switch at := &window[j]; {
			case !at.inLog || start.Offset+int64(j) > r.highest || v.seen.has(at.msg):
			case at.damaged:
				c.ledger.damaged.add(at.msg)
			default:
				v.passed.add(at.msg)
			}
		}
	}
}
