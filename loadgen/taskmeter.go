package loadgen

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

const listedDeadLetters = 10

// taskMeter times a queue's tasks. One lock will do, since it sees only those
// that take time, or come again.
type taskMeter struct {
	clock *clock
	mix   tasks.Mix

	mu                           sync.Mutex
	wait, behindSlow, completion *hdrhistogram.Histogram
	afterCrash, afterFailure     *hdrhistogram.Histogram
	byPriority                   []*hdrhistogram.Histogram
	slow                         int64
	// shifts is in the order of the seats' numbers.
	shifts []*shift
}

// shift is a seat's time, and what it did in the measured phase.
type shift struct {
	result.Worker
	from, to, busy time.Duration
}

// performance is one attempt at a task.
type performance struct {
	began, ended time.Duration
	slow         bool
	// behindSlow is how long its worker was at slow tasks since it was due.
	behindSlow time.Duration
}

func newTaskMeter(c *clock, mix tasks.Mix) *taskMeter {
	m := &taskMeter{
		clock: c, mix: mix, behindSlow: newHistogram(), wait: newHistogram(), completion: newHistogram(),
		afterCrash: newHistogram(), afterFailure: newHistogram(),
	}
	for i := uint32(0); i < mix.Priorities && mix.Priorities > 1; i++ {
		m.byPriority = append(m.byPriority, newHistogram())
	}
	return m
}

func (m *taskMeter) hire(s *seat, v history.View) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.shift = &shift{Worker: result.Worker{Consumer: int(s.number), Subscription: int(v)}, from: m.clock.now(), to: openEnd}
	m.shifts = append(m.shifts, s.shift)
}

func (m *taskMeter) release(s *seat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.shift.to = m.clock.now()
}

func (m *taskMeter) redelivered(after tasks.Drop, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if after == tasks.Crashed {
		recordIn(m.afterCrash, took)
	} else {
		recordIn(m.afterFailure, took)
	}
}

func (m *taskMeter) performed(s *seat, a tasks.Attempt, p performance) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A worker that was removed finishes its task first.
	s.shift.to = max(s.shift.to, p.ended)
	if s.shift.busy += m.inPhase(p.began, p.ended); m.clock.measuring(p.began) {
		s.shift.Attempts++
	}
	if a.Due < m.clock.warmup {
		return
	}
	if a.Completes {
		recordIn(m.completion, p.ended-a.Due)
	}
	if !a.First {
		return
	}
	if p.slow {
		m.slow++
	}
	if recordIn(m.wait, p.began-a.Due); p.behindSlow > 0 {
		recordIn(m.behindSlow, p.behindSlow)
	}
	if m.byPriority != nil {
		recordIn(m.byPriority[m.mix.Priority(a.ID)], p.began-a.Due)
	}
}

func (m *taskMeter) inPhase(from, to time.Duration) time.Duration {
	return max(0, min(to, m.clock.loadEnd())-max(from, m.clock.warmup))
}

// summary is for when the workers have stopped.
func (m *taskMeter) summary() *result.Tasks {
	t := &result.Tasks{Slow: m.slow, WaitBehindSlow: spreadOf(m.behindSlow), Wait: spreadOf(m.wait), Completion: spreadOf(m.completion)}
	for _, h := range m.byPriority {
		t.WaitByPriority = append(t.WaitByPriority, spreadOf(h))
	}
	var busy, present time.Duration
	for _, s := range m.shifts {
		if span := m.inPhase(s.from, s.to); span > 0 {
			busy, present = busy+s.busy, present+span
			s.Utilisation, t.Utilisation = s.busy.Seconds()/span.Seconds(), busy.Seconds()/present.Seconds()
			t.Workers = append(t.Workers, s.Worker)
		}
	}
	return t
}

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
