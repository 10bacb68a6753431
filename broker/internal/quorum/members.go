package quorum

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

// member is one life of a node's folder. Raft relies on a voter remembering
// its votes and its log, so an emptied folder is a new member.
type member struct {
	Node   int32  `json:"node"`
	RaftID uint64 `json:"raft_id"`
}

// cluster is what is fixed when a cluster forms.
type cluster struct {
	ID       string           `json:"id"`
	Founders map[int32]uint64 `json:"founders"`
}

// identity is whose folder this is. Cluster is nil until the member belongs to one.
type identity struct {
	member
	Cluster *cluster `json:"cluster,omitempty"`
}

// randomID avoids zero and the largest values, which mean something to Raft.
func randomID() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:])>>1 | 1
}

func newClusterID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return base64.RawURLEncoding.EncodeToString(b[:])
}

func nodesOf(network *peer.Network) []int32 {
	return slices.Sorted(slices.Values(append(network.Others(), network.Self())))
}

// members maps node ids to Raft ids. It is immutable: a change makes a copy.
type members struct {
	Voters   map[int32]uint64 `json:"voters,omitempty"`
	Learners map[int32]uint64 `json:"learners,omitempty"`
	// Retired holds the voters that have been replaced. They never return.
	Retired []uint64 `json:"retired,omitempty"`
}

// step is one change to Raft's configuration.
type step struct {
	kind   pb.ConfChangeType
	raftID uint64
}

func (m members) isVoter(who member) bool   { return m.Voters[who.Node] == who.RaftID }
func (m members) isLearner(who member) bool { return m.Learners[who.Node] == who.RaftID }
func (m members) isRetired(who member) bool { return slices.Contains(m.Retired, who.RaftID) }

// nextStep returns what brings a newcomer closer to being its node's voter.
// It depends on the members alone, so a join resumes from wherever a crash
// left it. The former voter goes first, so that the majority never grows.
func (m members) nextStep(newcomer member) (next step, ok bool) {
	voter, learner := m.Voters[newcomer.Node], m.Learners[newcomer.Node]
	switch {
	case m.isVoter(newcomer) || m.isRetired(newcomer):
		return step{}, false
	case learner == 0:
		return step{pb.ConfChangeAddLearnerNode, newcomer.RaftID}, true
	case learner != newcomer.RaftID:
		return step{pb.ConfChangeRemoveNode, learner}, true
	case voter != 0:
		return step{pb.ConfChangeRemoveNode, voter}, len(m.Voters) > 1
	default:
		return step{pb.ConfChangeAddNode, newcomer.RaftID}, true
	}
}

// after returns the members after a step that nextStep chose for one of node's members.
func (m members) after(node int32, s step) members {
	next := members{map[int32]uint64{}, map[int32]uint64{}, slices.Clone(m.Retired)}
	maps.Copy(next.Voters, m.Voters)
	maps.Copy(next.Learners, m.Learners)
	switch {
	case s.kind == pb.ConfChangeAddLearnerNode:
		next.Learners[node] = s.raftID
	case s.kind == pb.ConfChangeAddNode:
		next.Voters[node] = s.raftID
		delete(next.Learners, node)
	case s.raftID == m.Learners[node]:
		delete(next.Learners, node)
	default:
		next.Retired = append(next.Retired, s.raftID)
		delete(next.Voters, node)
	}
	return next
}

func (m members) confState() *pb.ConfState {
	return &pb.ConfState{Voters: slices.Sorted(maps.Values(m.Voters)), Learners: slices.Sorted(maps.Values(m.Learners))}
}
