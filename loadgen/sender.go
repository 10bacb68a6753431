package loadgen

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

const (
	// minSleep bounds the wake-ups at high rates. What falls due meanwhile goes out together.
	minSleep = 100 * time.Microsecond
	// maxSleep keeps a slow sender attentive to a stop.
	maxSleep = 50 * time.Millisecond
	// maxLagSamples are gathered before the meter's lock is taken.
	maxLagSamples = 256
	// slotOverheadBytes is about what the generator and a client library keep for a message.
	slotOverheadBytes = 256
	// allBuffersBytes bounds the producers' buffers together.
	allBuffersBytes = 512 << 20
	minSlots        = 2
	// sendsPerReading is how many messages that are due already may share one reading of the clock.
	sendsPerReading = 16
	// slotsPerRefill is how many free slots a sender likes to get for one taking of its lock.
	slotsPerRefill = 32
	// maxUnmetered completions are gathered before the meter's lock is taken.
	maxUnmetered = 256
)

// sender is one producer client. Its loop sends, and the driver's goroutines
// complete; each side records a process of its own in the history.
type sender struct {
	share    share
	workload *Workload
	clock    *clock
	payloads *payloads
	// composer is nil where messages have one size, and zipf unless keys are skewed.
	composer *composer
	zipf     *shape.Zipf
	mix      tasks.Mix
	debts    *debts
	meter    *meterShard
	alarm    *alarm
	held     *atomic.Bool
	// alone lets completions be gathered. Those of several senders must reach the meter in order of time, or it would see gaps.
	alone  bool
	budget *budget
	crash  atomic.Pointer[producerCrash]

	// The loop alone uses these.
	producer client.Producer
	id       uint32
	sequence uint64
	// batcher is nil without transactions.
	batcher  *batcher
	sends    *history.Process
	keys     *rand.Rand
	blame    blame
	spare    []*slot
	maxSlots int
	lags     []lagSample
	governor governor
	// capped is the time spent waiting for the governor.
	capped time.Duration

	// freed gets a signal when free stops being empty.
	freed chan struct{}

	mu          sync.Mutex
	slots       []*slot
	free        []*slot
	completions *history.Process
	unmetered   []completion
	firstErr    error
	diedAt      time.Duration // when it last crashed, or zero
	// sealed drops completions that come after the history has been handed back.
	// While closing, they still show which partitions were left waiting.
	sealed, closing bool
}

// slot holds a message from its send to its completion.
type slot struct {
	token       uint32
	id          history.MessageID
	due, began  time.Duration
	value, key  []byte
	outstanding bool
}

func slotsPerSender(w *Workload, senders int) int {
	return max(minSlots, min(w.BufferBytes, allBuffersBytes/senders)/(w.SizeBytes+slotOverheadBytes))
}

// run sends until the schedule ends. If the broker holds it up, it goes on past
// that, until the context ends, so that a stall at the very end is measured too.
func (s *sender) run(ctx context.Context) {
	defer s.settle()
	defer s.flushLags()
	paced, schedule := s.workload.Rate > 0, s.workload.schedule()
	if s.batcher != nil {
		s.abortIfOwed(ctx)
	}
	now := s.clock.now()
	for n := uint64(0); ; n++ {
		index, round, role := s.share.turn(n)
		due := now
		if paced {
			due = schedule.Due(index)
		}
		if b := s.batcher; b != nil && b.txn != 0 && max(now, due) >= b.closeAt {
			s.commit()
			s.abortIfOwed(ctx)
			now = s.clock.now()
		}
		if now < due {
			now = s.clock.now()
		}
		for now < due && due < s.clock.loadEnd() {
			now = s.sleepFor(due - now)
		}
		if due >= s.clock.loadEnd() {
			return
		}
		if len(s.spare) == 0 || s.batcher != nil && s.batcher.txn == 0 || s.governor.gap > 0 {
			if !s.prepare(ctx) {
				return
			}
			if now = s.clock.now(); !paced {
				due = now
			}
		}
		bytes, sent := s.send(round, role, due, now)
		if !sent {
			return
		} else if s.batcher != nil {
			s.batcher.held = append(s.batcher.held, timing{due, now, bytes})
		}
		if s.lags = append(s.lags, lagSample{due, s.blame.ownLag(now - due)}); len(s.lags) == maxLagSamples {
			s.flushLags()
			if ctx.Err() != nil {
				return
			}
		}
		crashing := s.crash.Load() != nil
		if crashing && !s.die(ctx) {
			return
		}
		// A stale time only moves a send's start earlier. Any wait reads the clock again.
		if n%sendsPerReading == 0 || s.batcher != nil || crashing {
			now = s.clock.now()
		}
	}
}

func (s *sender) sleepFor(wait time.Duration) (now time.Duration) {
	s.blame.onSchedule()
	s.flushLags()
	s.alarm.sleep(min(max(wait, minSleep), maxSleep))
	return s.clock.now()
}

func (s *sender) flushLags() {
	s.meter.sent(s.lags, s.workload.Rate > 0)
	s.lags = s.lags[:0]
}

// send reports false if the message would pass the ceiling on bytes.
func (s *sender) send(round uint64, role int, due, now time.Duration) (valueBytes int, sent bool) {
	slot := s.spare[len(s.spare)-1]
	id, priority := s.mix.Identify(s.id, s.sequence)
	slot.id, slot.due, slot.began = id, due, now
	m := client.Message{Destination: int32(role % s.workload.Topics), ID: s.payloads.brokerID(id), Priority: priority, Time: s.clock.wall(now)}
	s.compose(slot, &m, round, role)
	if !s.budget.spend(len(m.Key) + len(m.Value)) {
		return 0, false
	}
	s.spare, slot.outstanding = s.spare[:len(s.spare)-1], true
	s.sequence++
	e := history.Event{Kind: history.Send, At: now, Msg: id, Pos: history.Position{Topic: m.Destination, Offset: history.NoOffset}}
	if s.batcher != nil {
		e.Txn = s.batcher.txn
	}
	s.sends.Record(&e)
	s.producer.Send(slot.token, m)
	return len(m.Value), true
}

// prepare gets a spare slot, and the ceiling's leave and a transaction if need be, or reports that the context ended first.
func (s *sender) prepare(ctx context.Context) bool {
	for s.held.Load() {
		s.commit()
		if s.flushLags(); !retry.Pause(ctx, pollEvery) {
			return false
		}
	}
	if len(s.spare) == 0 && !s.awaitSlot(ctx) {
		return false
	}
	if s.governor.gap > 0 && !s.awaitAllowance(ctx) {
		return false
	}
	return s.batcher == nil || s.batcher.txn != 0 || s.begin(ctx)
}

func (s *sender) awaitSlot(ctx context.Context) bool {
	for !s.takeFree() {
		s.flushLags()
		from := s.clock.now()
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
		s.blame.waited(s.clock.now() - from)
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (s *sender) takeFree() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare, s.free = s.free, s.spare
	if len(s.spare) < slotsPerRefill && len(s.slots) < s.maxSlots {
		slot := &slot{token: uint32(len(s.slots))}
		if s.composer == nil {
			slot.value = make([]byte, s.workload.SizeBytes)
		}
		s.slots, s.spare = append(s.slots, slot), append(s.spare, slot)
	}
	return len(s.spare) > 0
}

func (s *sender) complete(token uint32, at history.Position, outcome history.Outcome, err error) {
	now := s.clock.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := s.slots[token]
	if s.sealed {
		if s.closing && outcome != history.OK {
			s.meter.abandoned(at, slot.due)
		}
		return
	}
	s.completions.Record(&history.Event{Kind: history.Complete, At: now, Began: slot.began, Msg: slot.id, Pos: s.workload.claimed(at), Outcome: outcome})
	if outcome != history.OK {
		s.debts.forgive(slot.id)
	} else {
		s.payloads.inputs.acknowledge(slot.id, at.Partition)
	}
	if s.unmetered = append(s.unmetered, completion{timing{slot.due, slot.began, len(slot.value)}, at, now, outcome}); len(s.unmetered) == maxUnmetered || !s.alone {
		s.flushCompletions()
	}
	// What a crash cut off says nothing about the broker.
	if outcome != history.OK && s.batcher == nil && (s.diedAt == 0 || slot.began > s.diedAt) {
		s.firstErr = cmp.Or(s.firstErr, err)
	}
	slot.outstanding = false
	if s.free = append(s.free, slot); len(s.free) == 1 {
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

// flushCompletions needs the lock.
func (s *sender) flushCompletions() {
	s.meter.completed(s.unmetered, s.batcher != nil)
	s.unmetered = s.unmetered[:0]
}

// handOver brings the meter up to date.
func (s *sender) handOver() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushCompletions()
}

func (s *sender) noteError(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.firstErr = cmp.Or(s.firstErr, err)
}

// close leaves the sends that are still outstanding without a completion,
// which makes their outcome unknown.
func (s *sender) close() {
	s.mu.Lock()
	s.flushCompletions()
	s.sealed, s.closing = true, true
	for _, slot := range s.slots {
		if slot.outstanding {
			s.debts.forgive(slot.id)
			s.meter.abandoned(history.Position{Partition: history.AllPartitions}, slot.due)
		}
	}
	s.mu.Unlock()
	s.producer.Close()
	s.alarm.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = false
}
