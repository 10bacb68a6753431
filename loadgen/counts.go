package loadgen

import (
	"sync/atomic"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// counts numbers a run's clients and commits, and tallies what groups and transactions did.
type counts struct {
	producers, seats, writers atomic.Uint32
	tags                      atomic.Uint64

	// commits and transactions are indexed by outcome.
	commits, transactions       [history.Unknown + 1]atomic.Int64
	probes, rebalances, crashes atomic.Int64
	// doomed counts the transactions that producers aborted on purpose.
	begun, doomed, zombies, fenced atomic.Int64
}

// newProducerNumber is for every new client that sends, since order is promised for each by itself.
// The client also gets the numbers that follow, one for each higher priority.
func (g *Generator) newProducerNumber() uint32 {
	return (g.counts.producers.Add(1) - 1) * g.workload.mix().Priorities
}

func (c *counts) ofGroups() *result.Groups {
	return &result.Groups{
		Commits: result.Outcomes{OK: c.commits[history.OK].Load(), Failed: c.commits[history.Rejected].Load(), Unknown: c.commits[history.Unknown].Load()},
		Probes:  c.probes.Load(), Rebalances: c.rebalances.Load(), Crashes: c.crashes.Load(),
	}
}

func (c *counts) ofTransactions() *result.Transactions {
	t := &result.Transactions{
		Committed: c.transactions[history.OK].Load(), Unknown: c.transactions[history.Unknown].Load(),
		Zombies: c.zombies.Load(), Fenced: c.fenced.Load(),
	}
	t.Aborted = c.begun.Load() - t.Committed - t.Unknown
	return t
}
