package linearizability

import (
	"context"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// offsetCheck holds the commits and fetches of every group and partition on
// disk, and checks one such register at a time.
type offsetCheck struct {
	txns    *transactions
	found   *findings
	sampler sampler
	// windowOperations bounds a window for porcupine.
	windowOperations int

	registers  spillFile
	shards     map[viewPartition]int
	fetched    []bool
	operations int64
}

func newOffsetCheck(txns *transactions, found *findings, options Options) *offsetCheck {
	return &offsetCheck{
		txns: txns, found: found, sampler: newSampler("committed offset", options.porcupineBudget/4, options),
		windowOperations: 1 << min(options.windowBits, 8),
		registers:        spillFile{dir: options.TempDir}, shards: map[viewPartition]int{},
	}
}

func (c *offsetCheck) add(process uint32, e *history.Event) {
	shard, known := c.shards[viewPartitionOf(e)]
	if !known {
		shard = len(c.shards)
		c.shards[viewPartitionOf(e)], c.fetched = shard, append(c.fetched, false)
	}
	c.fetched[shard] = c.fetched[shard] || e.Kind == history.OffsetFetch
	c.operations++
	// These events have no key, which leaves room for their process.
	spilt := *e
	spilt.Key = process
	c.registers.add(shard, &spilt)
}

// each loads the registers that were fetched. Commits alone prove nothing.
func (c *offsetCheck) each(ctx context.Context, use func(*register)) error {
	var events []recorded
	for shard, fetched := range c.fetched {
		if !fetched {
			continue
		}
		events = events[:0]
		err := c.registers.scan(ctx, shard, func(e *history.Event) {
			r := recorded{*e, e.Key}
			r.Key = 0
			events = append(events, r)
		})
		if err != nil {
			return err
		}
		use(newRegister(events, c.txns))
	}
	return nil
}

// witnessCommits finds the transactions in doubt that a fetch proves committed.
func (c *offsetCheck) witnessCommits(ctx context.Context) error {
	for _, t := range c.txns.byID.rows {
		if t.outcome == history.Unknown {
			return c.each(ctx, func(r *register) {
				for _, fetch := range r.fetches {
					if sources := r.sources(fetch); len(sources) == 1 && sources[0].txn != nil {
						sources[0].txn.offsetSeen = true
					}
				}
			})
		}
	}
	return nil
}

func (c *offsetCheck) run(ctx context.Context) error {
	return c.each(ctx, func(r *register) {
		c.found.checking(OffsetRegression)
		for _, fetch := range r.fetches {
			c.attribute(r, fetch)
		}
		values := r.effective()
		c.findStale(r, values)
		c.model(values)
	})
}

// attribute gives a fetch to the commit that it returned.
func (c *offsetCheck) attribute(r *register, fetch *recorded) {
	sources := r.sources(fetch)
	switch len(sources) {
	case 0:
		c.unexplained(r, fetch)
	case 1:
		v := sources[0]
		v.observe(fetch)
		if v.txn == nil {
			return
		}
		v.txn.offsetSeen = true
		if fetch.At < v.txn.commitAt {
			c.found.add(PrecommittedRead, func() occurrence {
				return occurrence{txns: []history.TxnID{v.txn.id}, events: []recorded{*fetch, *v.commit},
					text: c.found.say("A fetch for %v returned %v before transaction %v asked to commit it.", fetch.View, fetch.Pos, v.txn.id)}
			})
		}
	default:
		// Without tags it could be any of them, so it counts only if all are stale.
		if v := r.replaced(sources, fetch); v != nil {
			v.observe(fetch)
		}
	}
}

func (c *offsetCheck) unexplained(r *register, fetch *recorded) {
	for _, v := range r.matching(fetch) {
		if v.failed {
			if v.txn != nil {
				c.found.tallies[AbortedRead].inTransactions++
			}
			c.found.add(AbortedRead, func() occurrence {
				o := occurrence{events: []recorded{*fetch, *v.commit},
					text: c.found.say("A fetch for %v returned %v, whose commit had failed.", fetch.View, fetch.Pos)}
				if v.txn != nil {
					o.txns = []history.TxnID{v.txn.id}
				}
				return o
			})
			return
		}
	}
	c.found.add(Phantom, func() occurrence {
		return occurrence{events: []recorded{*fetch},
			text: c.found.say("A fetch for %v returned %v, which nobody had committed.", fetch.View, fetch.Pos)}
	})
}
