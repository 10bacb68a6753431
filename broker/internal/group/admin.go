package group

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Summary is a group as it is listed.
type Summary struct {
	ID, ProtocolType string
	State            State
}

// Description is a group in full. Only a stable one has a protocol, metadata and assignments.
type Description struct {
	Summary
	Protocol string
	Members  []Member
}

// Member is one as others are shown it. Its bytes never change.
type Member struct {
	ID                   string
	InstanceID           *string
	ClientID, ClientHost string
	Metadata, Assignment []byte
}

func (g *group) summary() Summary { return Summary{g.id, g.protocolType, g.state} }

func (g *group) describeMembers() (members []Member) {
	for _, mem := range g.oldestFirst() {
		members = append(members, Member{mem.id, mem.instanceID, mem.clientID, mem.clientHost, mem.metadata(g.protocol), mem.assignment})
	}
	return members
}

// List returns every group, in no order.
func (m *Machine) List() []Summary {
	all := make([]Summary, 0, len(m.groups))
	for _, g := range m.groups {
		all = append(all, g.summary())
	}
	return all
}

// Describe reports false if there is no such group.
func (m *Machine) Describe(groupID string) (Description, bool) {
	g := m.groups[groupID]
	if g == nil {
		return Description{}, false
	}
	described := Description{g.summary(), g.protocol, g.describeMembers()}
	if g.state != Stable {
		described.Protocol = ""
		for i := range described.Members {
			described.Members[i].Metadata, described.Members[i].Assignment = nil, nil
		}
	}
	return described, true
}

// Delete removes an empty group with its offsets, pending ones included.
func (m *Machine) Delete(step *coordinator.Step, groupID string) error {
	g := m.groups[groupID]
	if g == nil {
		return kerr.GroupIDNotFound
	} else if g.state != Empty {
		return kerr.NonEmptyGroup
	}
	partitions := g.committedPartitions()
	for _, offsets := range g.pending {
		partitions = slices.AppendSeq(partitions, maps.Keys(offsets))
	}
	slices.SortFunc(partitions, Partition.compare)
	for _, p := range slices.Compact(partitions) {
		step.Write(offsetKey(g.id, p), nil)
	}
	m.erase(step, g)
	return nil
}

// DeleteOffsets removes a group's offsets in topics that no member reads. It
// returns the refusal of the whole request, or sets the Err of those it refuses.
func (m *Machine) DeleteOffsets(step *coordinator.Step, groupID string, offsets []Offset) error {
	g := m.groups[groupID]
	if g == nil {
		return kerr.GroupIDNotFound
	} else if g.state != Empty && g.protocolType != consumerProtocolType {
		return kerr.NonEmptyGroup
	}
	subscribed, deleted := g.subscriptions(), map[Partition]bool{}
	for i := range offsets {
		p := offsets[i].Partition
		switch _, committed := g.offsets[p]; {
		case m.topicOf(p) == nil:
			offsets[i].Err = kerr.UnknownTopicOrPartition
		case subscribed(p.Topic):
			offsets[i].Err = kerr.GroupSubscribedToTopic
		case !deleted[p] && (committed || g.isPending(p)):
			deleted[p] = true
			step.Write(offsetKey(g.id, p), nil)
		}
	}
	m.watchExpiry(g, step.Now)
	return nil
}
