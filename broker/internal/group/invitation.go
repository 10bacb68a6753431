package group

import (
	"container/list"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// maxInvitations bounds what clients that never come back can leave in a
// machine. One whose id is dropped is told that it is unknown, and starts again.
const maxInvitations = 10_000

// invitation is a member id that was handed out and has not yet been used to
// join. A rebalance waits for it, for the session that its client asked for.
type invitation struct {
	group   *group
	id      string
	lapse   timer
	element *list.Element
}

func (m *Machine) invite(step *coordinator.Step, g *group, req Join) (memberID string) {
	invited := &invitation{group: g, id: req.newID()}
	invited.lapse.fire = func(step *coordinator.Step) { m.dismiss(step, g, invited.id) }
	invited.element = m.invitations.PushBack(invited)
	put(&g.invited, invited.id, invited)
	m.timers.set(&invited.lapse, step.Now.Add(req.SessionTimeout))
	if m.invitations.Len() > maxInvitations {
		m.invitations.Front().Value.(*invitation).lapse.fire(step)
	}
	return invited.id
}

func (m *Machine) withdraw(invited *invitation) {
	m.timers.stop(&invited.lapse)
	m.invitations.Remove(invited.element)
	delete(invited.group.invited, invited.id)
}
