package group

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	// maxGroupBytes bounds what the members of a group say of themselves, since it all goes into one record.
	maxGroupBytes = 16 << 20
	// maxIDPrefixBytes bounds the part of a member id that the client chose.
	maxIDPrefixBytes = 255
)

// Protocol is an assignor that a member offers, with its input.
type Protocol struct {
	Name     string
	Metadata []byte
}

// Join asks for a place in the next generation.
type Join struct {
	Group, MemberID      string
	InstanceID           *string
	ClientID, ClientHost string
	// Nonce makes a new member's id unlike any other, ever.
	Nonce                            string
	SessionTimeout, RebalanceTimeout time.Duration
	ProtocolType                     string
	// Protocols are in order of preference.
	Protocols []Protocol
	// Handshake says that the client can be handed an id and join again with it.
	Handshake bool
	// CanSkipAssignment says that the client can lead without assigning.
	CanSkipAssignment bool
}

// Joined answers a Join. After an error only MemberID is set.
type Joined struct {
	Err                    error
	MemberID, LeaderID     string
	Generation             int32
	ProtocolType, Protocol string
	SkipAssignment         bool
	// Members is for the leader alone.
	Members []Member
}

// Join calls reply once, in this step or a later one.
func (m *Machine) Join(step *coordinator.Step, req Join, reply func(Joined)) {
	err := m.checkJoin(req)
	if err == nil {
		g := m.ensure(req.Group)
		err = m.join(step, g, req, reply)
		m.forgetIfUnused(g)
	}
	if err != nil {
		reply(Joined{Err: err, MemberID: req.MemberID})
	}
}

func (m *Machine) checkJoin(req Join) error {
	tooLong := func(p Protocol) bool { return len(p.Name) > maxNameBytes }
	switch {
	case req.Group == "" || len(req.Group) > maxNameBytes:
		return kerr.InvalidGroupID
	case req.SessionTimeout < settings.Millis(m.settings.MinSessionMillis) || req.SessionTimeout > settings.Millis(m.settings.MaxSessionMillis):
		return kerr.InvalidSessionTimeout
	case req.MemberID != "" && m.groups[req.Group] == nil:
		return kerr.UnknownMemberID
	case req.ProtocolType == "" || len(req.Protocols) == 0:
		return kerr.InconsistentGroupProtocol
	case len(req.ProtocolType) > maxNameBytes || slices.ContainsFunc(req.Protocols, tooLong) || req.InstanceID != nil && len(*req.InstanceID) > maxNameBytes:
		return kerr.InvalidRequest
	}
	return nil
}

// join leaves reply alone if it returns an error.
func (m *Machine) join(step *coordinator.Step, g *group, req Join, reply func(Joined)) (err error) {
	if len(g.members) > 0 && (req.ProtocolType != g.protocolType || !slices.ContainsFunc(req.Protocols, g.offeredByAll)) {
		return kerr.InconsistentGroupProtocol
	}
	var known *member
	invited := g.invited[req.MemberID]
	switch {
	case req.MemberID == "" && req.InstanceID != nil:
		known = g.byInstance[*req.InstanceID]
	case req.MemberID != "" && (invited == nil || req.InstanceID != nil):
		if known, err = g.find(req.MemberID, req.InstanceID); err != nil {
			return err
		}
	}
	said := req.profile()
	if !m.hasRoom(g, known, said.bytes(req.InstanceID)) {
		m.dismiss(step, g, req.MemberID)
		return kerr.GroupMaxSizeReached
	}
	switch {
	case known != nil && req.MemberID == "":
		m.replace(step, g, known, req, said, reply)
	case known != nil:
		m.rejoin(step, g, known, said, reply)
	case invited != nil:
		m.withdraw(invited)
		m.admit(step, g, &member{id: req.MemberID, profile: said}, req.ProtocolType, reply)
	case req.Handshake && req.InstanceID == nil:
		reply(Joined{Err: kerr.MemberIDRequired, MemberID: m.invite(step, g, req)})
	default:
		m.admit(step, g, &member{id: req.newID(), instanceID: req.InstanceID, profile: said}, req.ProtocolType, reply)
	}
	return nil
}

// hasRoom counts only those who have rejoined during a rebalance, since the rest may be dead.
func (m *Machine) hasRoom(g *group, known *member, wantedBytes int) bool {
	total := g.bytes + wantedBytes
	if known != nil {
		total -= known.bytes(known.instanceID)
	}
	switch {
	case total > maxGroupBytes:
		return false
	case g.state == Preparing:
		return known != nil && known.joinReply != nil || int64(g.joining) < m.settings.MaxSize
	default:
		return known != nil || int64(len(g.members)) < m.settings.MaxSize
	}
}

func (req Join) newID() string {
	prefix := req.ClientID
	if req.InstanceID != nil {
		prefix = *req.InstanceID
	}
	// The id comes back in requests, and a client that decodes it must encode it to the same bytes.
	return strings.ToValidUTF8(prefix[:min(len(prefix), maxIDPrefixBytes)], "") + "-" + req.Nonce
}

// profile copies what it keeps, and takes a protocol that is offered twice only once.
func (req Join) profile() profile {
	p := profile{clientID: req.ClientID, clientHost: req.ClientHost, sessionTimeout: req.SessionTimeout, rebalanceTimeout: req.RebalanceTimeout}
	seen := map[string]bool{}
	for _, offered := range req.Protocols {
		if !seen[offered.Name] {
			seen[offered.Name] = true
			p.protocols = append(p.protocols, Protocol{offered.Name, bytes.Clone(offered.Metadata)})
		}
	}
	return p
}

func (m *Machine) admit(step *coordinator.Step, g *group, mem *member, protocolType string, reply func(Joined)) {
	g.protocolType = protocolType
	if m.add(g, mem); g.opening != nil {
		g.opening.grew = true
	}
	m.holdJoin(step, g, mem, reply)
}

func (m *Machine) add(g *group, mem *member) {
	g.arrivals++
	mem.arrival = g.arrivals
	mem.session.fire = func(step *coordinator.Step) { m.dismiss(step, g, mem.id) }
	g.enter(mem)
}

// rejoin repeats the last answer to a member that seems only to have lost it.
// A leader rejoins a stable group to have it assigned again.
func (m *Machine) rejoin(step *coordinator.Step, g *group, mem *member, said profile, reply func(Joined)) {
	unchanged := slices.EqualFunc(mem.protocols, said.protocols, func(a, b Protocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
	if unchanged && (g.state == Completing || g.state == Stable && mem != g.leader) {
		m.renewSession(step, mem)
		reply(g.joined(mem))
		return
	}
	g.strike(mem)
	mem.profile = said
	g.enter(mem)
	m.holdJoin(step, g, mem, reply)
}

// replace gives a static member's place to its new process, and fences the old one.
func (m *Machine) replace(step *coordinator.Step, g *group, mem *member, req Join, said profile, reply func(Joined)) {
	g.answerJoin(mem, Joined{Err: kerr.FencedInstanceID, MemberID: mem.id})
	mem.answerSync(Synced{Err: kerr.FencedInstanceID})
	oldID := mem.id
	g.strike(mem)
	mem.id, mem.profile = req.newID(), said
	g.enter(mem)
	// An assignment that is being made would name the old id.
	if g.state != Stable || g.chooseProtocol() != g.protocol {
		m.holdJoin(step, g, mem, reply)
		return
	}
	g.record(step)
	m.renewSession(step, mem)
	answer := g.joined(mem)
	if mem == g.leader && req.CanSkipAssignment {
		answer.SkipAssignment = true
	} else if mem == g.leader {
		answer.LeaderID, answer.Members = oldID, nil
	}
	reply(answer)
}

// holdJoin suspends the member's session, since it cannot heartbeat while it waits.
func (m *Machine) holdJoin(step *coordinator.Step, g *group, mem *member, reply func(Joined)) {
	g.answerJoin(mem, Joined{Err: kerr.RebalanceInProgress, MemberID: mem.id})
	mem.joinReply = reply
	g.joining++
	m.timers.stop(&mem.session)
	m.rebalance(step, g)
}

func (g *group) answerJoin(mem *member, answer Joined) {
	if reply := mem.joinReply; reply != nil {
		mem.joinReply = nil
		g.joining--
		reply(answer)
	}
}

func (g *group) joined(mem *member) Joined {
	answer := Joined{MemberID: mem.id, LeaderID: g.leader.id, Generation: g.generation, ProtocolType: g.protocolType, Protocol: g.protocol}
	if mem == g.leader {
		answer.Members = g.describeMembers()
	}
	return answer
}
