package group

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// State is where a group is in its cycle, under Kafka's name for it.
type State string

// The states. A rebalance first gathers joins, and then waits for the leader's assignment.
const (
	Empty      State = "Empty"
	Preparing  State = "PreparingRebalance"
	Completing State = "CompletingRebalance"
	Stable     State = "Stable"
)

// NoGeneration is claimed by a client that is not a member.
const NoGeneration = -1

// maxNameBytes is what a string in a record can hold. Flexible requests can carry more.
const maxNameBytes = math.MaxInt16

type group struct {
	id    string
	state State
	// sinceMillis is when the state began.
	sinceMillis int64
	generation  int32
	// recorded is set while the log holds a record of the membership.
	recorded bool

	roster
	protocolType, protocol string
	leader                 *member
	invited                map[string]*invitation
	// phase ends the wait for joins, and then the wait for syncs.
	phase timer
	// opening is set during the delay before an empty group's first generation.
	opening *opening

	offsets map[Partition]stored
	// pending has, for each producer, the offsets that wait for its transaction to end.
	pending map[int64]map[Partition]stored
	expiry  timer
}

// roster is a group's members, with the totals that spare each request a walk over them.
type roster struct {
	members    map[string]*member
	byInstance map[string]*member
	// offered counts the members that offer each protocol.
	offered map[string]int
	// joining counts the members whose join is held.
	joining  int
	bytes    int
	arrivals int64
}

type member struct {
	profile
	id         string
	instanceID *string
	// arrival orders members by age.
	arrival    int64
	assignment []byte
	session    timer
	// The replies to requests that are held.
	joinReply func(Joined)
	syncReply func(Synced)
	// owesSync is set until the member has asked for this generation's assignment.
	owesSync bool
}

// profile is what a member says of itself in each join.
type profile struct {
	clientID, clientHost             string
	sessionTimeout, rebalanceTimeout time.Duration
	protocols                        []Protocol
}

// bytes counts a member that has this profile and instanceID, which may be nil.
func (p *profile) bytes(instanceID *string) int {
	total := len(p.clientID)
	if instanceID != nil {
		total += len(*instanceID)
	}
	for _, protocol := range p.protocols {
		total += len(protocol.Name) + len(protocol.Metadata)
	}
	return total
}

func (p *profile) metadata(protocol string) []byte {
	for _, offered := range p.protocols {
		if offered.Name == protocol {
			return offered.Metadata
		}
	}
	return nil
}

func (r *roster) enter(mem *member) {
	put(&r.members, mem.id, mem)
	if mem.instanceID != nil {
		put(&r.byInstance, *mem.instanceID, mem)
	}
	for _, protocol := range mem.protocols {
		put(&r.offered, protocol.Name, r.offered[protocol.Name]+1)
	}
	r.bytes += len(mem.id) + mem.bytes(mem.instanceID)
}

func (r *roster) strike(mem *member) {
	delete(r.members, mem.id)
	if mem.instanceID != nil {
		delete(r.byInstance, *mem.instanceID)
	}
	for _, protocol := range mem.protocols {
		if r.offered[protocol.Name]--; r.offered[protocol.Name] == 0 {
			delete(r.offered, protocol.Name)
		}
	}
	r.bytes -= len(mem.id) + mem.bytes(mem.instanceID)
}

func (r *roster) oldestFirst() []*member {
	return slices.SortedFunc(maps.Values(r.members), func(a, b *member) int { return cmp.Compare(a.arrival, b.arrival) })
}

func (r *roster) offeredByAll(protocol Protocol) bool {
	return r.offered[protocol.Name] == len(r.members)
}

func (r *roster) rebalanceTimeout() (longest time.Duration) {
	for _, mem := range r.members {
		longest = max(longest, mem.rebalanceTimeout)
	}
	return longest
}

// Claim is who a request says that it comes from.
type Claim struct {
	Group, MemberID string
	// InstanceID is nil unless the member is static.
	InstanceID *string
	Generation int32
}

// find returns the member that has these ids.
func (r *roster) find(memberID string, instanceID *string) (*member, error) {
	mem := r.members[memberID]
	if instanceID != nil {
		if mem = r.byInstance[*instanceID]; mem != nil && mem.id != memberID {
			return nil, kerr.FencedInstanceID
		}
	}
	if mem == nil {
		return nil, kerr.UnknownMemberID
	}
	return mem, nil
}

// verify returns the member that a claim names, if it is of the current generation.
func (m *Machine) verify(claim Claim) (*group, *member, error) {
	g := m.groups[claim.Group]
	if g == nil {
		return nil, nil, kerr.UnknownMemberID
	}
	mem, err := g.find(claim.MemberID, claim.InstanceID)
	if err == nil && claim.Generation != g.generation {
		err = kerr.IllegalGeneration
	}
	return g, mem, err
}
