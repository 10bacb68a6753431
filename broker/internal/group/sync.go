package group

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Sync asks for a member's assignment. The leader's brings everyone's.
type Sync struct {
	Claim
	// ProtocolType and Protocol are checked unless they are nil.
	ProtocolType, Protocol *string
	// Assignments are by member id.
	Assignments map[string][]byte
}

// Synced answers a Sync.
type Synced struct {
	Err                    error
	ProtocolType, Protocol string
	Assignment             []byte
}

// Sync calls reply once, in this step or a later one.
func (m *Machine) Sync(step *coordinator.Step, req Sync, reply func(Synced)) {
	g, mem, err := m.verify(req.Claim)
	switch {
	case err != nil:
	case req.ProtocolType != nil && *req.ProtocolType != g.protocolType, req.Protocol != nil && *req.Protocol != g.protocol:
		err = kerr.InconsistentGroupProtocol
	case g.state == Preparing:
		err = kerr.RebalanceInProgress
	}
	if err != nil {
		reply(Synced{Err: err})
		return
	}
	mem.answerSync(Synced{Err: kerr.RebalanceInProgress})
	mem.syncReply, mem.owesSync = reply, false
	switch {
	case g.state == Stable:
		m.handOut(step, g, mem)
	case mem == g.leader:
		m.assign(step, g, req.Assignments)
	default:
		m.timers.stop(&mem.session)
	}
}

func (m *Machine) assign(step *coordinator.Step, g *group, assignments map[string][]byte) {
	for _, mem := range g.members {
		mem.assignment = bytes.Clone(assignments[mem.id])
	}
	g.become(step, Stable)
	g.record(step)
	m.watchExpiry(g, step.Now)
	for _, mem := range g.members {
		m.handOut(step, g, mem)
	}
}

// handOut answers the member's sync, if one is held.
func (m *Machine) handOut(step *coordinator.Step, g *group, mem *member) {
	if mem.answerSync(Synced{ProtocolType: g.protocolType, Protocol: g.protocol, Assignment: mem.assignment}) {
		m.renewSession(step, mem)
	}
}

func (mem *member) answerSync(answer Synced) (wasHeld bool) {
	reply := mem.syncReply
	if reply != nil {
		mem.syncReply = nil
		reply(answer)
	}
	return reply != nil
}
