package quorum

import (
	"cmp"
	"errors"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// undisturbedTicks is how long an election has before a node in a hurry starts another.
const undisturbedTicks = 3

// election is what lets a node campaign before Raft's timeout when there is
// plainly no leader. It changes only when pre-votes are asked for and which are
// dropped, so it cannot affect safety, and after a hurry Raft's own timeouts rule.
type election struct {
	term, leader uint64
	hurryTicks   int // left of the hurry
	quietTicks   int // left of the time that the term's election has to itself
}

// noteLeader acts on a change of term or leader.
func (l *loop) noteLeader() {
	status, e := l.raft.BasicStatus(), &l.election
	if status.GetTerm() == e.term && status.Lead == e.leader {
		return
	}
	if status.GetTerm() != e.term {
		// Each node waits a different time, so that a split vote is not repeated.
		e.quietTicks = undisturbedTicks + slices.Index(nodesOf(l.quorum.config.Network), l.self.Node)
	}
	e.term, e.leader = status.GetTerm(), status.Lead
	node, known := l.routes[e.leader]
	close(l.quorum.leadership.Swap(&leadership{node, known, e.term, make(chan struct{})}).superseded)
	if known {
		l.logger.Info("the quorum has a new leader", "leader", node, "term", e.term)
		e.hurryTicks, e.quietTicks = 0, 0
		l.line.disband()
		l.issue()
	}
}

func (l *loop) isLeader(node int32) bool {
	leader, known := l.routes[l.election.leader]
	return known && leader == node
}

// linked makes up for what was lost while a link was down.
func (l *loop) linked(node int32) {
	switch {
	case l.election.leader == raft.None:
		l.hurry()
	case l.isLeader(l.self.Node):
		l.raft.Tick() // sends heartbeats
	case l.isLeader(node):
		l.issue()
	}
}

func (l *loop) gone(node int32) {
	if node == l.self.Node {
		return
	}
	l.line.leave(node)
	if l.isLeader(node) {
		_ = l.raft.ForgetLeader() // or this node would ignore the others' campaigns
		l.hurry()
	}
}

func (l *loop) hurry() {
	l.election.hurryTicks = electionTicks
	l.campaign()
}

func (l *loop) campaign() {
	if l.election.quietTicks == 0 && l.isVoter {
		_ = l.raft.Campaign()
	}
}

func (l *loop) tickElection() {
	e := &l.election
	e.hurryTicks = max(e.hurryTicks-1, 0)
	if e.quietTicks > 0 {
		if e.quietTicks--; e.quietTicks == 0 && e.hurryTicks > 0 {
			l.campaign()
		}
	}
}

// outbid reports whether this node answers a request for its pre-vote by
// campaigning itself. Nodes in a hurry campaign at the same moment, and would
// split the vote if each let the other go ahead: the longer log goes first,
// and then the lower node id.
func (l *loop) outbid(rival int32, m *pb.Message) bool {
	e := &l.election
	if m.GetFrom() == e.leader && m.GetTerm() > e.term {
		l.gone(rival) // it has restarted or stepped down
	}
	ahead := cmp.Or(
		cmp.Compare(l.store.lastTerm(), m.GetLogTerm()),
		cmp.Compare(l.store.lastIndex(), m.GetIndex()),
		cmp.Compare(rival, l.self.Node),
	) > 0
	if !ahead || e.hurryTicks == 0 || !l.isVoter || m.GetTerm() != e.term+1 {
		return false
	}
	l.campaign()
	return true
}

// transfer begins to hand leadership over, unless that is under way or done.
func (l *loop) transfer() error {
	if status := l.raft.BasicStatus(); status.RaftState != raft.StateLeader || status.LeadTransferee != raft.None {
		return nil
	}
	var heir uint64
	var best tracker.Progress
	l.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == l.self.RaftID || p.IsLearner || !l.mesh.Connected(l.routes[id]) {
			return
		}
		if heir == raft.None || p.Match > best.Match || p.Match == best.Match && p.RecentActive {
			heir, best = id, p
		}
	})
	if heir == raft.None {
		return errors.New("no other voter can be reached")
	}
	l.raft.TransferLeader(heir)
	return nil
}
