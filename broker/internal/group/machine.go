// Package group owns consumer groups under the classic protocol and their
// committed offsets, as a state machine without I/O, clock or randomness. One
// Machine stands for one partition of __consumer_offsets.
//
// Offsets change only in Apply, so that they are always what the log says.
// Membership changes as requests come, and is written down whenever a member is
// about to be told a generation, an assignment or a static member's new id.
package group

import (
	"container/list"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// maxTickBytes ends a Tick early, so that much expiring at once makes several batches.
const maxTickBytes = 64 << 10

// Topics returns the topic that has a name now, or nil.
type Topics func(name string) *controller.Topic

// Machine is the groups of one partition. It is not safe for concurrent use.
type Machine struct {
	settings *settings.Groups
	topics   Topics
	groups   map[string]*group
	timers   timers
	// invitations holds every group's *invitation, oldest first.
	invitations list.List
	// transactions has the groups in which each producer has offsets pending.
	transactions map[int64]map[*group]struct{}
	// applied counts records, which orders them as the log does.
	applied int64
	// lastCommit stands in for the time in Apply, which is given none.
	lastCommit time.Time
}

// New returns the machine of an empty log.
func New(given *settings.Groups, topics Topics) *Machine {
	return &Machine{settings: given, topics: topics, groups: map[string]*group{}, transactions: map[int64]map[*group]struct{}{}}
}

// Apply implements coordinator.Machine.
func (m *Machine) Apply(entry coordinator.Entry) error {
	if entry.Outcome != coordinator.Undecided {
		m.endTransaction(entry.ProducerID, entry.Outcome == coordinator.Committed)
		return nil
	}
	var errs []error
	for _, record := range entry.Records {
		m.applied++
		if err := m.applyRecord(entry, record); err != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Loaded implements coordinator.Machine. Every member gets a whole session in which to find the new coordinator.
func (m *Machine) Loaded(step *coordinator.Step) {
	for _, g := range m.groups {
		for _, mem := range g.members {
			m.renewSession(step, mem)
		}
		if g.state == Preparing || int64(len(g.members)) > m.settings.MaxSize {
			m.gather(step, g)
		}
		m.timers.set(&g.expiry, step.Now)
	}
}

// Deadline implements coordinator.Machine.
func (m *Machine) Deadline() time.Time { return m.timers.next() }

// Tick implements coordinator.Machine.
func (m *Machine) Tick(step *coordinator.Step) {
	for bytes := 0; bytes < maxTickBytes; {
		due := m.timers.takeDue(step.Now)
		if due == nil {
			return
		}
		before := len(step.Records)
		due.fire(step)
		for _, record := range step.Records[before:] {
			bytes += len(record.Key) + len(record.Value)
		}
	}
}

// ensure returns a group, making it if need be. The caller fills it or calls forgetIfUnused.
func (m *Machine) ensure(id string) *group {
	g := m.groups[id]
	if g == nil {
		g = &group{id: id, state: Empty}
		g.phase.fire = func(step *coordinator.Step) { m.endPhase(step, g) }
		g.expiry.fire = func(step *coordinator.Step) { m.expire(step, g) }
		m.groups[id] = g
	}
	return g
}

// forgetIfUnused drops a group that has nothing in the log and nobody on the way in.
func (m *Machine) forgetIfUnused(g *group) {
	if !g.recorded && len(g.members)+len(g.invited)+len(g.offsets)+len(g.pending) == 0 {
		m.timers.stop(&g.expiry)
		delete(m.groups, g.id)
	}
}

// put sets a key in a map that may be nil. Most groups need few of their maps.
func put[K comparable, V any](into *map[K]V, key K, value V) {
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}
