package shards

import (
	"cmp"
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
)

// addCounts adds what adds up. Percentiles that have no histogram behind them do not.
func addCounts(sum, shard *result.Run) {
	addThroughput(sum, shard)
	m, more := &sum.Messages, shard.Messages
	m.Sent += more.Sent
	m.Acked += more.Acked
	m.Failed += more.Failed
	m.Unknown += more.Unknown
	m.Received += more.Received
	m.ReadBack += more.ReadBack
	m.Unsent += more.Unsent
	m.Uncommitted += more.Uncommitted
	addCoverage(&sum.Coverage, shard.Coverage)
	if shard.Groups != nil {
		sum.Groups = addGroups(cmp.Or(sum.Groups, new(result.Groups)), shard.Groups)
	}
	if shard.Transactions != nil {
		sum.Transactions = addTransactions(cmp.Or(sum.Transactions, new(result.Transactions)), shard.Transactions)
	}
	if shard.Queue != nil {
		sum.Queue = addQueue(cmp.Or(sum.Queue, new(result.Queue)), shard.Queue)
	}
}

// addThroughput needs the messages as they were before this shard's were added.
func addThroughput(sum, shard *result.Run) {
	t, more := &sum.Throughput, shard.Throughput
	t.MessagesPerS += more.MessagesPerS
	t.OfferedPerS += more.OfferedPerS
	t.BytesPerS += more.BytesPerS
	t.ReceivedPerS += more.ReceivedPerS
	if before, added := float64(sum.Messages.Acked), float64(shard.Messages.Acked); added > 0 {
		t.CompressionRatio = (t.CompressionRatio*before + more.CompressionRatio*added) / (before + added)
	}
}

func addCoverage(c *result.Coverage, more result.Coverage) {
	c.LogMessages += more.LogMessages
	c.PorcupineMessages += more.PorcupineMessages
	for _, model := range more.Models {
		if i := slices.IndexFunc(c.Models, func(m result.Model) bool { return m.Name == model.Name }); i >= 0 {
			c.Models[i].Checked += model.Checked
			c.Models[i].Total += model.Total
		} else {
			c.Models = append(c.Models, model)
		}
	}
}

func addGroups(g, more *result.Groups) *result.Groups {
	g.Commits.OK += more.Commits.OK
	g.Commits.Failed += more.Commits.Failed
	g.Commits.Unknown += more.Commits.Unknown
	g.Probes += more.Probes
	g.Rebalances += more.Rebalances
	g.Crashes += more.Crashes
	g.Redelivered += more.Redelivered
	return g
}

func addTransactions(t, more *result.Transactions) *result.Transactions {
	t.Committed += more.Committed
	t.Aborted += more.Aborted
	t.Unknown += more.Unknown
	t.Zombies += more.Zombies
	t.Fenced += more.Fenced
	return t
}

func addQueue(q, more *result.Queue) *result.Queue {
	q.Completed += more.Completed
	q.HandedBack += more.HandedBack
	q.Redelivered += more.Redelivered
	q.Crashes += more.Crashes
	if dead := more.DeadLetters; dead != nil {
		q.DeadLetters = cmp.Or(q.DeadLetters, &result.DeadLetters{MaxDeliveries: dead.MaxDeliveries})
		q.DeadLetters.PoisonDelivered += dead.PoisonDelivered
		q.DeadLetters.Poison += dead.Poison
		q.DeadLetters.Others += dead.Others
	}
	return q
}
