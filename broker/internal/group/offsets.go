package group

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Partition is one that a group reads.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Index, other.Index))
}

// Position is how far a group has read a partition.
type Position struct {
	Offset      int64
	LeaderEpoch int32
	Metadata    string
}

// NoPosition is that of a partition with no commit.
var NoPosition = Position{Offset: -1, LeaderEpoch: -1}

// Offset is a partition's part of a commit or a fetch.
type Offset struct {
	Partition
	Position
	Err error
}

type stored struct {
	Position
	// topicID keeps a new topic of the same name from inheriting the position.
	topicID         controller.TopicID
	committedMillis int64
	// expiresMillis is 0 unless the client chose a retention of its own.
	expiresMillis int64
	// place is the record's among those of the log.
	place int64
}

func (m *Machine) applyOffset(entry coordinator.Entry, groupID string, p Partition, data []byte) error {
	if data == nil {
		if g := m.groups[groupID]; g != nil {
			m.dropOffset(g, p)
		}
		return nil
	}
	s, err := decodeOffset(data)
	if err != nil {
		return fmt.Errorf("reading the offset of group %q in partition %d of %q: %w", groupID, p.Index, p.Topic, err)
	}
	s.place = m.applied
	g := m.ensure(groupID)
	if entry.Live {
		m.watchExpiry(g, m.lastCommit)
	}
	if entry.ProducerID == coordinator.NoProducer {
		put(&g.offsets, p, s)
		return nil
	}
	if g.pending[entry.ProducerID] == nil {
		put(&g.pending, entry.ProducerID, map[Partition]stored{})
	}
	if m.transactions[entry.ProducerID] == nil {
		m.transactions[entry.ProducerID] = map[*group]struct{}{}
	}
	g.pending[entry.ProducerID][p], m.transactions[entry.ProducerID][g] = s, struct{}{}
	return nil
}

// dropOffset takes the pending ones too: they are earlier in the log, so compaction would.
func (m *Machine) dropOffset(g *group, p Partition) {
	delete(g.offsets, p)
	for producer, offsets := range g.pending {
		if delete(offsets, p); len(offsets) == 0 {
			delete(g.pending, producer)
			delete(m.transactions[producer], g)
		}
	}
	m.forgetIfUnused(g)
}

// endTransaction lets the later record win, whichever was settled first, as compaction does.
func (m *Machine) endTransaction(producer int64, committed bool) {
	for g := range m.transactions[producer] {
		for p, s := range g.pending[producer] {
			if committed && s.place > g.offsets[p].place {
				put(&g.offsets, p, s)
			}
		}
		delete(g.pending, producer)
		m.forgetIfUnused(g)
	}
	delete(m.transactions, producer)
}

func (g *group) isPending(p Partition) bool {
	for _, offsets := range g.pending {
		if _, found := offsets[p]; found {
			return true
		}
	}
	return false
}

// outlived reports whether the topic that an offset was committed for is gone.
func (m *Machine) outlived(p Partition, s stored) bool {
	topic := m.topics(p.Topic)
	return topic == nil || topic.ID != s.topicID
}

// Fetch returns a group's position in each partition. With requireStable it
// refuses those that an open transaction may yet move.
func (m *Machine) Fetch(groupID string, partitions []Partition, requireStable bool) []Offset {
	g := m.groups[groupID]
	found := make([]Offset, len(partitions))
	for i, p := range partitions {
		found[i] = Offset{Partition: p, Position: NoPosition}
		if g == nil {
			continue
		}
		if requireStable && g.isPending(p) {
			found[i].Err = kerr.UnstableOffsetCommit
		} else if s, committed := g.offsets[p]; committed && !m.outlived(p, s) {
			found[i].Position = s.Position
		}
	}
	return found
}

// FetchAll is Fetch for every partition that the group has committed, in order.
func (m *Machine) FetchAll(groupID string, requireStable bool) []Offset {
	g := m.groups[groupID]
	if g == nil {
		return nil
	}
	current := slices.DeleteFunc(g.committedPartitions(), func(p Partition) bool { return m.outlived(p, g.offsets[p]) })
	return m.Fetch(groupID, current, requireStable)
}

func (g *group) committedPartitions() []Partition {
	return slices.SortedFunc(maps.Keys(g.offsets), Partition.compare)
}
