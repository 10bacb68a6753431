package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Heartbeat keeps a member alive, and tells it when to rejoin.
func (m *Machine) Heartbeat(step *coordinator.Step, claim Claim) error {
	g, mem, err := m.verify(claim)
	if err != nil {
		return err
	}
	if m.renewSession(step, mem); g.state == Preparing {
		return kerr.RebalanceInProgress
	}
	return nil
}

// Leave removes a member. A static one may be named by its instance id alone.
func (m *Machine) Leave(step *coordinator.Step, groupID, memberID string, instanceID *string) error {
	g := m.groups[groupID]
	if g == nil {
		return kerr.UnknownMemberID
	}
	if instanceID != nil && memberID == "" && g.byInstance[*instanceID] != nil {
		memberID = g.byInstance[*instanceID].id
	}
	if _, err := g.find(memberID, instanceID); err != nil && g.invited[memberID] == nil {
		return err
	}
	m.dismiss(step, g, memberID)
	return nil
}

// renewSession does nothing while a request of the member is held, since its session is suspended.
func (m *Machine) renewSession(step *coordinator.Step, mem *member) {
	if mem.joinReply == nil && mem.syncReply == nil {
		m.timers.set(&mem.session, step.Now.Add(mem.sessionTimeout))
	}
}

// dismiss ends a membership or an invitation, if the id is either, and lets the group go on without it.
func (m *Machine) dismiss(step *coordinator.Step, g *group, id string) {
	if mem := g.members[id]; mem != nil {
		m.remove(g, mem)
		m.rebalance(step, g)
	} else if invited := g.invited[id]; invited != nil {
		m.withdraw(invited)
		m.advanceIfGathered(step, g)
		m.forgetIfUnused(g)
	}
}

func (m *Machine) remove(g *group, mem *member) {
	g.answerJoin(mem, Joined{Err: kerr.UnknownMemberID})
	mem.answerSync(Synced{Err: kerr.UnknownMemberID})
	m.timers.stop(&mem.session)
	if g.strike(mem); g.leader == mem {
		g.leader = nil
	}
}
