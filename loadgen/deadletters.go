package loadgen

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

// closeQueues records the dead letters, and sums up. A dead letter that was not
// earned stays out of the history, where its message then counts as lost.
func (g *Generator) closeQueues(observed client.Observations) *result.Queue {
	w := &g.workload
	q := &result.Queue{Crashes: g.counts.crashes.Load(), AfterCrash: spreadOf(g.tasks.afterCrash), AfterFailure: spreadOf(g.tasks.afterFailure)}
	if w.Tasks.takeTime() {
		q.Tasks = g.tasks.summary()
	}
	dead, outcome := &result.DeadLetters{MaxDeliveries: w.Queue.MaxDeliveries}, history.Unknown
	// A driver's own dead letter is a copy, whose original is settled only later.
	if w.confirmsAcks && !slices.Contains(w.byClient, client.FeatureDeadLetters) {
		outcome = history.OK
	}
	var early, discarded []tasks.Case
	for _, s := range g.subscriptions {
		s.desk.book.Upset(len(observed.Faults) * w.Queue.MaxDeliveries)
		a := s.desk.book.Account()
		q.Completed, q.HandedBack, dead.PoisonDelivered = q.Completed+a.Completed, q.HandedBack+a.HandedBack, dead.PoisonDelivered+a.Poison
		early, discarded = append(early, a.Early...), append(discarded, a.Discarded...)
		for _, c := range a.Earned {
			g.marks.record(history.Event{Kind: history.DeadLetter, At: c.DeadAt, View: s.id, Msg: c.ID, Outcome: outcome})
		}
		for _, c := range slices.Concat(a.Early, a.Earned) {
			if c.Poison {
				dead.Poison++
			} else {
				dead.Others++
			}
			if len(dead.First) < listedDeadLetters {
				dead.First = append(dead.First, result.DeadLetter{Message: c.ID.String(), Subscription: int(s.id), Poison: c.Poison, Failures: c.Failures, AtS: c.DeadAt.Seconds()})
			}
		}
	}
	if dead.MaxDeliveries > 0 {
		q.DeadLetters = dead
		g.recordRule(fmt.Sprintf("No message is a dead letter before it was delivered %d times", dead.MaxDeliveries), early)
		g.recordRule(fmt.Sprintf("A message that fails %d times comes no more", dead.MaxDeliveries), discarded)
	}
	return q
}

func (g *Generator) recordRule(rule string, breaches []tasks.Case) {
	outcome, found := history.OK, "holds."
	if len(breaches) > 0 {
		outcome, found = history.Rejected, fmt.Sprintf("does not hold for %s. Workers handed back the first, %v, %d times.",
			units.FormatCount(int64(len(breaches))), breaches[0].ID, breaches[0].Failures)
	}
	g.marks.record(history.Event{Kind: history.Invariant, At: g.clock.now(), Outcome: outcome, Tag: g.history.Note(`The rule "` + rule + `" ` + found)})
}

const listedDeadLetters = 10
