package group

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	consumerProtocolType = "consumer"
	never                = math.MaxInt64
	// maxExpiryWaitMillis bounds the harm of a wall clock that has been set since.
	maxExpiryWaitMillis = 24 * 60 * 60 * 1000
)

// watchExpiry follows any change that may let something of the group expire sooner.
func (m *Machine) watchExpiry(g *group, now time.Time) {
	m.timers.setNoLater(&g.expiry, now.Add(m.expiryWait(0)))
}

// expiryWait is no shorter than the check interval, so that a busy group is not walked after each commit.
func (m *Machine) expiryWait(millis int64) time.Duration {
	return settings.Millis(min(max(millis, m.settings.OffsetsRetentionCheckMillis), maxExpiryWaitMillis))
}

// TopicsDeleted has the next Tick remove the offsets of topics that are gone. They are hidden already.
func (m *Machine) TopicsDeleted(step *coordinator.Step) {
	for _, g := range m.groups {
		for p, s := range g.offsets {
			if m.outlived(p, s) {
				m.timers.set(&g.expiry, step.Now)
				break
			}
		}
	}
}

// expire removes the group's offsets that are due, and the group once it has
// nothing left. It comes again when the next can be due.
func (m *Machine) expire(step *coordinator.Step, g *group) {
	subscribed := g.subscriptions()
	next, left := int64(never), len(g.offsets)
	for _, p := range g.committedPartitions() {
		if due := m.dueMillis(g, p, subscribed); due > step.WallMillis {
			next = min(next, due)
		} else if !g.isPending(p) {
			step.Write(offsetKey(g.id, p), nil)
			left--
		}
	}
	switch unused := g.state == Empty && left == 0; {
	case len(g.pending) > 0, unused && len(g.invited) > 0:
		next = step.WallMillis
	case unused:
		m.erase(step, g)
		return
	}
	if next != never {
		m.timers.set(&g.expiry, step.Now.Add(m.expiryWait(next-step.WallMillis)))
	}
}

// dueMillis keeps an offset for as long as a member may be reading its topic.
func (m *Machine) dueMillis(g *group, p Partition, subscribed func(topic string) bool) int64 {
	s, retention := g.offsets[p], m.settings.OffsetsRetentionMinutes*time.Minute.Milliseconds()
	switch {
	case m.outlived(p, s):
		return 0
	case g.state != Empty && (g.state != Stable || subscribed(p.Topic)):
		return never
	case s.expiresMillis != 0:
		return s.expiresMillis
	case g.state == Empty:
		return max(s.committedMillis, g.sinceMillis) + retention
	default:
		return s.committedMillis + retention
	}
}

// erase ends an empty group whose offsets the step has deleted. It is forgotten when those records are applied.
func (m *Machine) erase(step *coordinator.Step, g *group) {
	if g.recorded {
		step.Write(groupKey(g.id), nil)
	}
	for _, invited := range g.invited {
		m.withdraw(invited)
	}
	g.clearMembership()
	m.forgetIfUnused(g)
}

// subscriptions tells which topics the members read. If it cannot tell, they read all.
func (g *group) subscriptions() func(topic string) bool {
	topics := map[string]bool{}
	for _, mem := range g.members {
		for _, protocol := range mem.protocols {
			// Every version of a consumer's metadata begins with its version and its topics.
			reader := kbin.Reader{Src: protocol.Metadata}
			reader.Int16()
			for range reader.ArrayLen() {
				topics[reader.String()] = true
			}
			if g.protocolType != consumerProtocolType || !reader.Ok() {
				return func(string) bool { return true }
			}
		}
	}
	return func(topic string) bool { return topics[topic] }
}
