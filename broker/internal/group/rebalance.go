package group

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// opening is the wait that lets consumers which start together share a first
// generation. It is repeated for as long as more arrive, up to the rebalance timeout.
type opening struct {
	grew  bool
	limit time.Time
}

func (g *group) become(step *coordinator.Step, state State) {
	g.state, g.sinceMillis = state, step.WallMillis
}

// rebalance begins a rebalance unless one is gathering joins, and moves it on if none is missing.
func (m *Machine) rebalance(step *coordinator.Step, g *group) {
	if g.state != Preparing {
		m.gather(step, g)
	}
	m.advanceIfGathered(step, g)
}

func (m *Machine) gather(step *coordinator.Step, g *group) {
	for _, mem := range g.members {
		if mem.owesSync = false; mem.answerSync(Synced{Err: kerr.RebalanceInProgress}) {
			m.renewSession(step, mem)
		}
	}
	deadline := step.Now.Add(g.rebalanceTimeout())
	if delay := settings.Millis(m.settings.InitialRebalanceDelayMillis); g.state == Empty && delay > 0 {
		g.opening = &opening{limit: deadline}
		deadline = step.Now.Add(delay)
	}
	g.become(step, Preparing)
	m.timers.set(&g.phase, deadline)
}

func (m *Machine) advanceIfGathered(step *coordinator.Step, g *group) {
	if g.state == Preparing && (len(g.members) == 0 || g.opening == nil && g.joining == len(g.members) && len(g.invited) == 0) {
		m.nextGeneration(step, g)
	}
}

// endPhase removes those who have let the group wait too long.
func (m *Machine) endPhase(step *coordinator.Step, g *group) {
	if g.state != Preparing {
		if m.removeIf(g, func(mem *member) bool { return mem.owesSync }) {
			m.rebalance(step, g)
		}
		return
	}
	if o := g.opening; o != nil && o.grew && o.limit.After(step.Now) {
		o.grew = false
		m.timers.set(&g.phase, step.Now.Add(min(settings.Millis(m.settings.InitialRebalanceDelayMillis), o.limit.Sub(step.Now))))
		return
	}
	// A static member keeps its place until its session ends.
	m.removeIf(g, func(mem *member) bool { return mem.joinReply == nil && mem.instanceID == nil })
	if g.joining == 0 && len(g.members) > 0 {
		const leastWait = time.Second // a rebalance timeout may be zero
		m.timers.set(&g.phase, step.Now.Add(max(g.rebalanceTimeout(), leastWait)))
		return
	}
	m.nextGeneration(step, g)
}

func (m *Machine) removeIf(g *group, late func(*member) bool) (removed bool) {
	for _, mem := range g.members {
		if late(mem) {
			m.remove(g, mem)
			removed = true
		}
	}
	return removed
}

// nextGeneration is written down before anyone hears of it, so that no later coordinator gives out its number again.
func (m *Machine) nextGeneration(step *coordinator.Step, g *group) {
	g.generation++
	g.opening = nil
	if len(g.members) == 0 {
		g.roster, g.protocol = roster{}, ""
		g.become(step, Empty)
		g.record(step)
		m.timers.stop(&g.phase)
		m.watchExpiry(g, step.Now)
		return
	}
	members := g.oldestFirst()
	if g.leader == nil || g.leader.joinReply == nil {
		g.leader = members[slices.IndexFunc(members, func(mem *member) bool { return mem.joinReply != nil })]
	}
	for _, mem := range members {
		mem.assignment, mem.owesSync = nil, true
	}
	g.protocol = g.chooseProtocol()
	g.become(step, Completing)
	g.record(step)
	for _, mem := range members {
		if mem.joinReply != nil {
			g.answerJoin(mem, g.joined(mem))
			m.renewSession(step, mem)
		}
	}
	m.timers.set(&g.phase, step.Now.Add(g.rebalanceTimeout()))
}

// chooseProtocol lets each member vote for its favourite among those that all
// offer. The leader breaks a tie. There is always one, since nobody is let in without.
func (g *group) chooseProtocol() (chosen string) {
	votes := map[string]int{}
	for _, mem := range g.members {
		votes[mem.protocols[slices.IndexFunc(mem.protocols, g.offeredByAll)].Name]++
	}
	most := 0
	for _, protocol := range g.leader.protocols {
		if votes[protocol.Name] > most {
			chosen, most = protocol.Name, votes[protocol.Name]
		}
	}
	return chosen
}
