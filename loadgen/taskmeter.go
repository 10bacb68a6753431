package loadgen

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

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
