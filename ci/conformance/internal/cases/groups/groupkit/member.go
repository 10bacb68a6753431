package groupkit

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// patience outlasts a case, so that no timeout passes unless the case shortens it.
const patience = 2 * time.Minute

// Member is one consumer. It has its own connection, since a join or a sync holds one up.
type Member struct {
	c     *check.C
	Group *Group
	Conn  *check.Conn

	ID string
	// InstanceID is nil unless the member is static.
	InstanceID   *string
	Generation   int32
	ProtocolType string
	// Protocols are in order of preference.
	Protocols []string
	// Metadata is sent with each protocol.
	Metadata                         []byte
	SessionTimeout, RebalanceTimeout time.Duration

	// Joined is the reply to the last join that succeeded.
	Joined  *kmsg.JoinGroupResponse
	joining *check.Pending[*kmsg.JoinGroupResponse]
}

// NewMember makes a consumer of these topics that has not joined yet.
func (g *Group) NewMember(topics ...string) *Member {
	g.c.Need(kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat)
	return &Member{
		c: g.c, Group: g, Conn: g.c.Dial(g.Coordinator), Generation: -1,
		ProtocolType: "consumer", Protocols: []string{"range"}, Metadata: Subscription(g.c, topics...),
		SessionTimeout: patience, RebalanceTimeout: patience,
	}
}

// NewStaticMember is NewMember for a consumer with a group.instance.id.
func (g *Group) NewStaticMember(instanceID string) *Member {
	g.c.Version(kmsg.JoinGroup, check.From(5))
	for _, key := range []kmsg.Key{kmsg.SyncGroup, kmsg.Heartbeat} {
		g.c.Version(key, check.From(3))
	}
	m := g.NewMember()
	m.InstanceID = &instanceID
	return m
}

// Restarted returns a new process with a static member's configuration and none of its state.
func (m *Member) Restarted() *Member {
	next := m.Group.NewStaticMember(*m.InstanceID)
	next.Metadata = m.Metadata
	return next
}

// Subscription encodes a consumer's metadata. No two are equal, so that a mix-up shows.
func Subscription(c *check.C, topics ...string) []byte {
	return (&kmsg.ConsumerMemberMetadata{Topics: topics, UserData: []byte(c.Name())}).AppendTo(nil)
}

// JoinRequest asks to join as the member now stands.
func (m *Member) JoinRequest() *kmsg.JoinGroupRequest {
	request := &kmsg.JoinGroupRequest{
		Group: m.Group.ID, MemberID: m.ID, InstanceID: m.InstanceID, ProtocolType: m.ProtocolType,
		SessionTimeoutMillis: int32(m.SessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(m.RebalanceTimeout.Milliseconds()),
	}
	for _, name := range m.Protocols {
		request.Protocols = append(request.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: m.Metadata})
	}
	return request
}

// TryJoin returns the error code of a join that should be refused. The refusal
// may come before or after the broker hands out a member id.
func (m *Member) TryJoin() int16 {
	request := m.JoinRequest()
	reply := check.Do(m.Conn, request)
	if reply.ErrorCode == kerr.MemberIDRequired.Code {
		request.MemberID = reply.MemberID
		reply = check.Do(m.Conn, request)
	}
	return reply.ErrorCode
}

// StartJoin gets a member id if one is needed first, and sends a join without waiting for its reply.
func (m *Member) StartJoin() {
	versions := m.Group.Pins.Of(kmsg.JoinGroup)
	if m.ID == "" && m.InstanceID == nil && m.c.Version(kmsg.JoinGroup, versions) >= 4 {
		reply := check.Do(m.Conn, m.JoinRequest(), versions)
		m.c.Code(reply.ErrorCode, kerr.MemberIDRequired)
		m.ID = reply.MemberID
	}
	m.joining = check.Send(m.Conn, m.JoinRequest(), versions)
}

// FinishJoin waits for the started join, which must succeed.
func (m *Member) FinishJoin() {
	reply := m.joining.Reply()
	m.c.OK(reply.ErrorCode)
	check.That(m.c, "the member id", reply.MemberID, reply.MemberID != "", "not empty")
	m.ID, m.Generation, m.Joined = reply.MemberID, reply.Generation, reply
}

// Join is for a join that no other member has to answer.
func (m *Member) Join() {
	m.StartJoin()
	m.FinishJoin()
}

// Leads reports whether the last join made this member the leader.
func (m *Member) Leads() bool { return m.Joined.LeaderID == m.ID }

// WantLeads fails the case unless the last join made this member the leader of exactly these.
func (m *Member) WantLeads(members ...*Member) {
	check.Equal(m.c, "the leader", m.Joined.LeaderID, m.ID)
	var ids []string
	for _, listed := range m.Joined.Members {
		ids = append(ids, listed.MemberID)
	}
	wantIDs(m.c, "the members shown to the leader", ids, members)
}

// Share is an assignment that belongs to this member in this generation and to no other.
func (m *Member) Share() []byte {
	owner := m.ID
	if m.InstanceID != nil {
		owner = *m.InstanceID
	}
	return (&kmsg.ConsumerMemberAssignment{UserData: fmt.Appendf(nil, "%s@%d", owner, m.Generation)}).AppendTo(nil)
}

// SyncRequest asks for the member's assignment, and gives each of these members its Share.
func (m *Member) SyncRequest(assigned ...*Member) *kmsg.SyncGroupRequest {
	request := &kmsg.SyncGroupRequest{
		Group: m.Group.ID, Generation: m.Generation, MemberID: m.ID, InstanceID: m.InstanceID,
		ProtocolType: &m.ProtocolType, Protocol: m.Joined.Protocol,
	}
	for _, to := range assigned {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: to.ID, MemberAssignment: to.Share()})
	}
	return request
}

// Sync sends SyncRequest and returns the reply, whatever it is.
func (m *Member) Sync(assigned ...*Member) *kmsg.SyncGroupResponse {
	return check.Do(m.Conn, m.SyncRequest(assigned...), m.Group.Pins.Of(kmsg.SyncGroup))
}

// WantShare fails the case unless the reply hands the member its Share.
func (m *Member) WantShare(reply *kmsg.SyncGroupResponse) {
	m.c.OK(reply.ErrorCode)
	check.EqualList(m.c, "the assignment", reply.MemberAssignment, m.Share())
}

// Heartbeat returns the error code of one heartbeat.
func (m *Member) Heartbeat() int16 {
	request := &kmsg.HeartbeatRequest{Group: m.Group.ID, Generation: m.Generation, MemberID: m.ID, InstanceID: m.InstanceID}
	return check.Do(m.Conn, request, m.Group.Pins.Of(kmsg.Heartbeat)).ErrorCode
}

// AwaitRebalance heartbeats until the member is told to rejoin.
func (m *Member) AwaitRebalance() {
	m.c.Eventually(func() { m.c.Code(m.Heartbeat(), kerr.RebalanceInProgress) })
}

// Leave returns the error code of leaving, wherever the version puts it.
func (m *Member) Leave() int16 {
	request := &kmsg.LeaveGroupRequest{
		Group: m.Group.ID, MemberID: m.ID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.ID, InstanceID: m.InstanceID}},
	}
	reply := check.Do(m.Conn, request, m.Group.Pins.Of(kmsg.LeaveGroup))
	if reply.ErrorCode != 0 || reply.Version < 3 {
		return reply.ErrorCode
	}
	return check.One(m.c, "members", reply.Members).ErrorCode
}
