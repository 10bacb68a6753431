package linearizability

import (
	"cmp"
	"context"
	"maps"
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

	// numbers numbers, in log order, the windows in which anything was read.
	numbers table[windowID, int]
	windows []windowID
	shards  spillFile
	// readBack is the last offset that each process of the read-back got.
	readBack table[processPartition, int64]
	// inDoubt holds when each message was sent that is in the log, though its send had no outcome.
	inDoubt map[history.MessageID]time.Duration
	// placed is kept only without a read-back, which would show duplicates by itself.
	placed idSet
}

type windowID struct {
	partition partitionID
	index     int64
}

func (w windowID) compare(x windowID) int {
	return cmp.Or(w.partition.compare(x.partition), cmp.Compare(w.index, x.index))
}

func newLogCheck(ledger *ledger, found *findings, options Options) *logCheck {
	return &logCheck{
		ledger: ledger, found: found, options: options,
		model:   logModel{found: found, sampler: newSampler("partition log", options.porcupineBudget, options)},
		shards:  spillFile{dir: options.TempDir},
		inDoubt: map[history.MessageID]time.Duration{},
	}
}

func (c *logCheck) windowOf(p history.Position) windowID {
	return windowID{partitionOf(p), p.Offset >> c.options.windowBits}
}

func (c *logCheck) startOf(w windowID) history.Position {
	return history.Position{Topic: w.partition.topic, Partition: w.partition.partition, Offset: w.index << c.options.windowBits}
}

// survey learns, from the first pass over the reads, which windows exist.
func (c *logCheck) survey(process uint32, e *history.Event) {
	if e.Pos.Offset == history.NoOffset {
		return
	}
	c.numbers.at(c.windowOf(e.Pos))
	if e.View != history.ReadBack {
		return
	}
	last, fresh := c.readBack.at(processPartition{partitionOf(e.Pos), process})
	if !fresh && e.Pos.Offset <= *last {
		c.found.add(InconsistentOffset, func() occurrence {
			return occurrence{messages: []history.MessageID{e.Msg}, text: c.found.say("The read-back got %v after offset %d.", e.Pos, *last)}
		})
	}
	*last = e.Pos.Offset
}

// plan comes between the passes.
func (c *logCheck) plan(whole bool) {
	c.windows = slices.SortedFunc(maps.Keys(c.numbers.rows), windowID.compare)
	for number, w := range c.windows {
		*c.numbers.rows[w] = number
	}
	if len(c.windows) > 0 {
		c.found.checking(InconsistentOffset)
	}
	c.model.sampler.plan(c.ledger.log().seen.size, whole)
}

func (c *logCheck) send(e *history.Event) {
	if l := c.ledger; !l.acked.has(e.Msg) && l.log().seen.has(e.Msg) {
		c.inDoubt[e.Msg] = e.At
	}
}

// add takes a read, or an acknowledgement.
func (c *logCheck) add(e *history.Event) {
	if e.Pos.Offset == history.NoOffset {
		return
	}
	if number := c.numbers.find(c.windowOf(e.Pos)); number != nil {
		c.shards.add(*number/c.options.windowsPerShard, e)
	} else {
		c.claim(&entry{}, e)
	}
}

// jump notes that a consumer went from an offset straight to this read. It is
// spilt as a Seek, with that offset in its Tag, to each shard that it crosses.
func (c *logCheck) jump(read *history.Event, from int64) {
	start := read.Pos
	start.Offset = from
	first, _ := slices.BinarySearchFunc(c.windows, c.windowOf(start), windowID.compare)
	last := *c.numbers.find(c.windowOf(read.Pos))
	jump := history.Event{Kind: history.Seek, At: read.At, View: read.View, Pos: read.Pos, Msg: read.Msg, Outcome: read.Outcome, Tag: uint64(from)}
	for shard := first / c.options.windowsPerShard; shard <= last/c.options.windowsPerShard; shard++ {
		c.shards.add(shard, &jump)
	}
}

func (c *logCheck) run(ctx context.Context) error {
	perShard := c.options.windowsPerShard
	s := shard{logCheck: c, entries: make([]entry, min(perShard, len(c.windows))<<c.options.windowBits)}
	for number := 0; number*perShard < len(c.windows); number++ {
		clear(s.entries)
		s.held = c.windows[number*perShard : min((number+1)*perShard, len(c.windows))]
		if err := s.check(ctx, number); err != nil {
			return err
		}
	}
	return nil
}
