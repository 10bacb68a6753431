package group

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// maxCommitBytes bounds the batch that one request makes. Each record repeats the group's id.
const maxCommitBytes = 8 << 20

// DefaultRetention leaves it to the broker when an offset expires.
const DefaultRetention = -1

// Commit asks to store positions.
type Commit struct {
	Claim
	// Transactional says that the step's records will wait for a transaction.
	Transactional   bool
	RetentionMillis int64
	Offsets         []Offset
}

// Commit sets the Err of each offset that it refuses.
func (m *Machine) Commit(step *coordinator.Step, req Commit) {
	m.lastCommit = step.Now
	fenced := m.checkCommitter(step, req)
	before, bytes := len(step.Records), 0
	for i := range req.Offsets {
		asked := &req.Offsets[i]
		topic := m.topicOf(asked.Partition)
		switch {
		case topic == nil:
			asked.Err = kerr.UnknownTopicOrPartition
		case fenced != nil:
			asked.Err = fenced
		case int64(len(asked.Metadata)) > m.settings.MaxOffsetMetadataBytes:
			asked.Err = kerr.OffsetMetadataTooLarge
		case bytes <= maxCommitBytes:
			s := stored{Position: asked.Position, topicID: topic.ID, committedMillis: step.WallMillis}
			if req.RetentionMillis != DefaultRetention {
				s.expiresMillis = max(step.WallMillis+min(req.RetentionMillis, math.MaxInt64-step.WallMillis), 1)
			}
			key, value := offsetKey(req.Group, asked.Partition), s.encode()
			step.Write(key, value)
			bytes += len(key) + len(value)
		}
	}
	if bytes > maxCommitBytes || bytes > 0 && m.outgrows(req) {
		step.Records = slices.Delete(step.Records, before, len(step.Records))
		Refuse(req.Offsets, kerr.InvalidCommitOffsetSize)
	}
}

// outgrows reports whether a commit adds so many offsets that deleting the group would make
// too large a batch. The limit on partitions bounds all of that but the repeats of the group's id.
func (m *Machine) outgrows(req Commit) bool {
	g := m.groups[req.Group]
	if g == nil {
		return false
	}
	room := maxGroupBytes/max(len(g.id), 1) - len(g.offsets)
	for _, offsets := range g.pending {
		room -= len(offsets)
	}
	if room >= len(req.Offsets) {
		return false
	}
	added := 0
	for _, asked := range req.Offsets {
		if _, committed := g.offsets[asked.Partition]; asked.Err == nil && !committed && !g.isPending(asked.Partition) {
			added++
		}
	}
	return added > max(room, 0)
}

// Refuse gives err to every offset, unless it is nil.
func Refuse(offsets []Offset, err error) {
	if err != nil {
		for i := range offsets {
			offsets[i].Err = err
		}
	}
}

// topicOf returns nil if the partition does not exist.
func (m *Machine) topicOf(p Partition) *controller.Topic {
	if topic := m.topics(p.Topic); topic != nil && p.Index >= 0 && int(p.Index) < len(topic.Partitions) {
		return topic
	}
	return nil
}

func (m *Machine) checkCommitter(step *coordinator.Step, req Commit) error {
	g := m.groups[req.Group]
	anonymous := req.Generation < 0 && req.MemberID == "" && req.InstanceID == nil
	switch {
	case len(req.Group) > maxNameBytes:
		return kerr.InvalidGroupID
	case req.Generation < 0 && (g == nil || g.state == Empty):
		return nil
	case g == nil:
		return kerr.GroupIDNotFound
	case anonymous && req.Transactional:
		// Old producers cannot name the member that they commit for.
		return nil
	}
	_, mem, err := m.verify(req.Claim)
	switch {
	case err != nil || req.Transactional:
		return err
	case g.state == Completing:
		return kerr.RebalanceInProgress
	}
	m.renewSession(step, mem)
	return nil
}
