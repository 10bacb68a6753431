// Package tasks owns the accounts of a queue's workers: which task is slow or
// fails, what has been delivered and finished, and whether each dead letter was
// earned. It does no I/O.
package tasks

import (
	"math"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Mix tells from a message's id what kind of task it is, so that every worker
// agrees, on any system.
type Mix struct {
	Seed uint64
	// Priorities is at least 1. A client sends each priority under a producer
	// number of its own, since order holds only within one.
	Priorities uint32
	// These are shares of all tasks.
	Slow, Failing, Poison float64
}

// Each property is drawn apart from the others.
const (
	slowDraw = iota + 1
	failingDraw
	poisonDraw
	priorityDraw
)

// Identify returns the id and the priority of a client's message. The client's
// number is a multiple of Priorities.
func (m Mix) Identify(client uint32, sequence uint64) (history.MessageID, uint8) {
	var priority uint32
	if m.Priorities > 1 {
		priority = uint32(m.draw(priorityDraw, client, sequence) % uint64(m.Priorities))
	}
	return history.NewMessageID(client+priority, sequence), uint8(priority)
}

// Priority undoes Identify.
func (m Mix) Priority(id history.MessageID) uint8 { return uint8(id.Producer() % m.Priorities) }

// Dense drops the priority from an id, which leaves a client's ids without gaps.
func (m Mix) Dense(id history.MessageID) history.MessageID {
	if m.Priorities == 1 {
		return id
	}
	return history.NewMessageID(id.Producer()/m.Priorities, id.Sequence())
}

// IsSlow reports whether the task takes the longer time.
func (m Mix) IsSlow(id history.MessageID) bool { return m.among(slowDraw, m.Slow, id) }

// IsPoison reports whether the task fails at every attempt.
func (m Mix) IsPoison(id history.MessageID) bool { return m.among(poisonDraw, m.Poison, id) }

func (m Mix) failsOnce(id history.MessageID) bool { return m.among(failingDraw, m.Failing, id) }

// among picks one message at random from each stretch of 1/share. So even a
// short run has its share, and no period falls in step with the workers' turns.
func (m Mix) among(property uint64, share float64, id history.MessageID) bool {
	if share == 0 {
		return false
	}
	sequence := id.Sequence()
	start := func(stretch uint64) uint64 { return uint64(math.Ceil(float64(stretch) / share)) }
	stretch := uint64(float64(sequence)*share) + 1
	for start(stretch) > sequence {
		stretch--
	}
	length := max(1, start(stretch+1)-start(stretch))
	return sequence == start(stretch)+m.draw(property, id.Producer()/m.Priorities, stretch)%length
}

// draw is SplitMix64's finaliser, over each input in turn.
func (m Mix) draw(property uint64, client uint32, n uint64) uint64 {
	x := m.Seed
	for _, input := range [...]uint64{property<<32 | uint64(client), n} {
		x += input + 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		x ^= x >> 31
	}
	return x
}
