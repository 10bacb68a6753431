package quorum

import (
	"encoding/json"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// admit has the leader take a newcomer one step further. The newcomer keeps
// reporting until it is a voter, so nothing is remembered or repeated here.
func (l *loop) admit(newcomer report) {
	if newcomer.Cluster == nil && l.isLeader(newcomer.Node) && newcomer.RaftID != l.election.leader {
		l.gone(newcomer.Node) // the leader has come back without its folder
	}
	now := l.machine.Members
	next, ok := now.nextStep(newcomer.member)
	// A learner has caught up once it has applied its own admission.
	catchingUp := now.isLearner(newcomer.member) && !newcomer.Members.isLearner(newcomer.member)
	if !ok || catchingUp || l.raft.BasicStatus().RaftState != raft.StateLeader {
		return
	}
	if who, err := json.Marshal(newcomer.member); err == nil {
		_ = l.raft.ProposeConfChange(&pb.ConfChange{Type: next.kind.Enum(), NodeId: new(next.raftID), Context: who})
	}
}

// applyStep ignores a step that was proposed for members who have changed since.
func (l *loop) applyStep(data []byte) error {
	var change pb.ConfChange
	if err := proto.Unmarshal(data, &change); err != nil {
		return err
	}
	var newcomer member
	if err := json.Unmarshal(change.GetContext(), &newcomer); err != nil {
		return err
	}
	next, ok := l.machine.Members.nextStep(newcomer)
	if !ok || next != (step{change.GetType(), change.GetNodeId()}) {
		return nil
	}
	l.raft.ApplyConfChange(&change)
	l.machine.Members = l.machine.Members.after(newcomer.Node, next)
	l.membersChanged = true
	if next.kind == pb.ConfChangeAddNode {
		l.logger.Info("a node that had lost its folder votes again", "voter", newcomer.Node)
	}
	return nil
}

// publishMembers tells the rest of this node who the members are.
func (l *loop) publishMembers() error {
	now := l.machine.Members
	if now.isRetired(l.self) {
		return errReplaced
	}
	for _, group := range []map[int32]uint64{now.Voters, now.Learners} {
		for node, raftID := range group {
			l.routes[raftID] = node
		}
	}
	l.quorum.scout.setMembers(now)
	if now.isVoter(l.self) && !l.isVoter {
		l.isVoter = true
		close(l.quorum.voter)
	}
	return nil
}
