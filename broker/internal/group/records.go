package group

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// The versions of Kafka's formats that are written. A key's version is also its kind.
const (
	offsetKeyVersion   = 1
	offsetValueVersion = 4 // the first with the topic's id
	groupKeyVersion    = 2
	groupValueVersion  = 3
)

// expiryTag is a tagged field of our own, which Kafka's readers skip. Its
// format has room for an expiry time or a topic's id, but not for both.
const expiryTag = 10_000

func offsetKey(groupID string, p Partition) []byte {
	return (&kmsg.OffsetCommitKey{Version: offsetKeyVersion, Group: groupID, Topic: p.Topic, Partition: p.Index}).AppendTo(nil)
}

func groupKey(groupID string) []byte {
	return (&kmsg.GroupMetadataKey{Version: groupKeyVersion, Group: groupID}).AppendTo(nil)
}

func (s stored) encode() []byte {
	value := kmsg.OffsetCommitValue{
		Version: offsetValueVersion, Offset: s.Offset, LeaderEpoch: s.LeaderEpoch, Metadata: s.Metadata, CommitTimestamp: s.committedMillis, TopicID: s.topicID,
	}
	if s.expiresMillis != 0 {
		value.UnknownTags.Set(expiryTag, binary.BigEndian.AppendUint64(nil, uint64(s.expiresMillis)))
	}
	return value.AppendTo(nil)
}

func decodeOffset(data []byte) (stored, error) {
	var value kmsg.OffsetCommitValue
	if err := value.ReadFrom(data); err != nil {
		return stored{}, err
	}
	s := stored{Position: Position{value.Offset, value.LeaderEpoch, value.Metadata}, topicID: value.TopicID, committedMillis: value.CommitTimestamp}
	value.UnknownTags.Each(func(tag uint32, field []byte) {
		if tag == expiryTag && len(field) == 8 {
			s.expiresMillis = int64(binary.BigEndian.Uint64(field))
		}
	})
	return s, nil
}

// record writes the membership. Only a stable group's names a leader: members
// without one are a generation that was announced and not yet assigned.
func (g *group) record(step *coordinator.Step) {
	value := kmsg.GroupMetadataValue{Version: groupValueVersion, ProtocolType: g.protocolType, Generation: g.generation, CurrentStateTimestamp: g.sinceMillis}
	if g.state != Empty {
		value.Protocol = &g.protocol
	}
	if g.state == Stable {
		value.Leader = &g.leader.id
	}
	for _, mem := range g.oldestFirst() {
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: mem.id, InstanceID: mem.instanceID, ClientID: mem.clientID, ClientHost: mem.clientHost,
			RebalanceTimeoutMillis: int32(mem.rebalanceTimeout.Milliseconds()), SessionTimeoutMillis: int32(mem.sessionTimeout.Milliseconds()),
			Subscription: mem.metadata(g.protocol), Assignment: mem.assignment,
		})
	}
	g.recorded = true
	step.Write(groupKey(g.id), value.AppendTo(nil))
}

func (m *Machine) applyRecord(entry coordinator.Entry, record coordinator.Record) error {
	if len(record.Key) < 2 {
		return errors.New("a record's key has no version")
	}
	switch version := binary.BigEndian.Uint16(record.Key); {
	case version == offsetKeyVersion:
		var key kmsg.OffsetCommitKey
		if err := key.ReadFrom(record.Key); err != nil {
			return fmt.Errorf("reading the key of an offset: %w", err)
		}
		return m.applyOffset(entry, key.Group, Partition{key.Topic, key.Partition}, record.Value)
	case version != groupKeyVersion:
		return fmt.Errorf("a record's key has the unknown version %d", version)
	case entry.Live:
		return nil
	default:
		var key kmsg.GroupMetadataKey
		if err := key.ReadFrom(record.Key); err != nil {
			return fmt.Errorf("reading the key of a group: %w", err)
		}
		return m.restore(key.Group, record.Value)
	}
}

// restore replaces a group's membership during the load, when no timer runs.
func (m *Machine) restore(groupID string, data []byte) error {
	var value kmsg.GroupMetadataValue
	if data != nil {
		if err := value.ReadFrom(data); err != nil {
			return fmt.Errorf("reading the members of group %q: %w", groupID, err)
		}
	}
	g := m.ensure(groupID)
	defer m.forgetIfUnused(g)
	g.clearMembership()
	g.recorded, g.protocolType, g.generation, g.sinceMillis = data != nil, value.ProtocolType, value.Generation, value.CurrentStateTimestamp
	if value.Protocol != nil {
		g.protocol = *value.Protocol
	}
	for _, from := range value.Members {
		g.state = Preparing
		m.add(g, &member{id: from.MemberID, instanceID: from.InstanceID, assignment: bytes.Clone(from.Assignment), profile: profile{
			clientID: from.ClientID, clientHost: from.ClientHost, protocols: []Protocol{{g.protocol, bytes.Clone(from.Subscription)}},
			sessionTimeout: settings.Millis(int64(from.SessionTimeoutMillis)), rebalanceTimeout: settings.Millis(int64(from.RebalanceTimeoutMillis)),
		}})
	}
	if value.Leader != nil && g.members[*value.Leader] != nil {
		g.state, g.leader = Stable, g.members[*value.Leader]
	}
	return nil
}

func (g *group) clearMembership() {
	g.roster, g.leader, g.protocolType, g.protocol = roster{}, nil, "", ""
	g.state, g.sinceMillis, g.generation, g.recorded = Empty, 0, 0, false
}
