package linearizability

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxStride keeps porcupine on at least a tenth of a long history.
const maxStride = 10

// logModel checks that each partition behaved as one log: that every append
// took effect at an instant between its send and the first sign of it, in the
// order of the read-back. Appends without an acknowledged offset are left out,
// which can hide a violation but never make one up.
//
// A linear sweep decides this for the whole partition. Porcupine decides it
// again, by search and sharing no logic with the sweep, for single windows.
type logModel struct {
	found   *findings
	timeout time.Duration

	// Porcupine takes a window whenever it has seen less than 1/stride of what was swept.
	stride          int64
	swept, modelled int64
	// Refuting a window is the slow case, so porcupine stops after the first.
	refuted, timedOut bool

	partition partitionID
	// latest is the append, among those so far in this partition, that began last.
	latest *entry
	ops    []porcupine.Operation
}

func (m *logModel) plan(messages, budget int64) {
	m.stride = min(max((messages+budget-1)/budget, 1), maxStride)
}

// check takes a partition's windows in ascending order.
func (m *logModel) check(start history.Position, window []entry) {
	if partitionOf(start) != m.partition {
		m.partition, m.latest = partitionOf(start), nil
	}
	appends, violations := m.sweep(start, window)
	m.swept += appends
	if appends == 0 || m.refuted || m.timedOut || m.modelled*m.stride >= m.swept {
		return
	}
	m.ops = operations(m.ops[:0], window)
	switch porcupine.CheckOperationsTimeout(appendOnlyLog, m.ops, m.timeout) {
	case porcupine.Unknown:
		// Giving up on a window that the sweep has refuted leaves no doubt.
		m.refuted, m.timedOut = violations > 0, violations == 0
		return
	case porcupine.Illegal:
		m.refuted = true
		if violations == 0 {
			m.found.add(NotLinearizable, func() string {
				return fmt.Sprintf("Porcupine found no legal order for the %d offsets from %s.", len(window), m.found.place(start))
			})
		}
	case porcupine.Ok:
	}
	m.modelled += appends
}

func (m *logModel) sweep(start history.Position, window []entry) (appends, violations int64) {
	for i := range window {
		at := &window[i]
		if !at.timed {
			continue
		}
		appends++
		if m.latest == nil || at.began > m.latest.began {
			m.latest = at
		}
		if min(at.acked, at.firstRead) < m.latest.began {
			violations++
			pos := start
			pos.Offset += int64(i)
			m.found.add(NotLinearizable, func() string {
				return fmt.Sprintf("Message %v was at %s before %v was sent, yet the log has that one no later.",
					at.msg, m.found.place(pos), m.latest.msg)
			}, at.msg, m.latest.msg)
		}
	}
	if m.latest != nil {
		// The window's memory is about to be reused.
		m.latest = new(*m.latest)
	}
	return appends, violations
}

// Offsets become dense ranks, so that the model's state is one integer, the
// length of the log, and only one append is ever legal. That keeps porcupine
// from searching.
type (
	appendAt int
	readOf   int
)

var appendOnlyLog = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) {
		length := state.(int)
		if rank, isRead := input.(readOf); isRead {
			return int(rank) < length, state
		}
		if int(input.(appendAt)) != length {
			return false, state
		}
		return true, length + 1
	},
}

func operations(ops []porcupine.Operation, window []entry) []porcupine.Operation {
	rank, lastRead := 0, -1
	for i := range window {
		at := &window[i]
		if !at.timed {
			continue
		}
		ops = append(ops, porcupine.Operation{Input: appendAt(rank), Call: int64(at.began), Return: int64(at.acked)})
		// A log only grows, so a read is as good as its last instant, and the
		// reads of one poll are as good as the highest.
		switch read := int64(at.firstRead); {
		case at.firstRead == never:
		case lastRead >= 0 && ops[lastRead].Call == read:
			ops[lastRead].Input = readOf(rank)
		default:
			lastRead = len(ops)
			ops = append(ops, porcupine.Operation{Input: readOf(rank), Call: read, Return: read})
		}
		rank++
	}
	return ops
}
