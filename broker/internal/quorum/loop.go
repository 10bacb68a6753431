package quorum

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brokerlab/brokerlab/broker/internal/quorum/mesh"
)

const (
	// A ticker drops the ticks that a starved process misses, so they do not add up to a timeout.
	tickInterval  = 100 * time.Millisecond
	electionTicks = 10 // Raft draws each timeout from one to two times this

	defaultSnapshotEvery = 4096
	maxCalls             = 64
	maxAppendBytes       = 1 << 20
	maxInflightAppends   = 256
	maxInflightBytes     = 16 << 20
	maxUncommittedBytes  = 2 * maxProposalBytes
)

var errLostEntries = errors.New("the folder lacks metadata that this node had acknowledged, so it is an old copy or damaged; " +
	"empty it, and the node will catch up from its peers")

// loop is the state of the one goroutine that drives Raft.
type loop struct {
	quorum  *Quorum
	self    member
	logger  *slog.Logger
	raft    *raft.RawNode
	store   *store
	machine *machine
	mesh    *mesh.Mesh
	routes  map[uint64]int32 // from Raft ids to nodes

	applied        uint64
	membersChanged bool // since the last snapshot
	isVoter        bool
	request        *request
	line           line
	election       election
}

func newLoop(q *Quorum) (*loop, error) {
	l := &loop{
		quorum: q, self: q.store.identity.member, logger: q.config.Logger, store: q.store, machine: q.machine,
		mesh: mesh.New(q.config.Network, q.ClusterID()), routes: map[uint64]int32{},
		election: election{term: q.store.hard.GetTerm()},
	}
	if err := l.restore(q.store.snapshot); err != nil {
		return nil, err
	}
	var err error
	l.raft, err = raft.NewRawNode(&raft.Config{
		ID: l.self.RaftID, Storage: q.store.memory, Applied: l.applied,
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		MaxSizePerMsg: maxAppendBytes, MaxInflightMsgs: maxInflightAppends, MaxInflightBytes: maxInflightBytes,
		MaxUncommittedEntriesSize: maxUncommittedBytes,
		Logger:                    &raft.DefaultLogger{Logger: slog.NewLogLogger(l.logger.Handler(), slog.LevelDebug)},
	})
	return l, err
}

// run returns why it ended.
func (l *loop) run() error {
	var ticks <-chan time.Time
	if len(l.quorum.config.Network.Others()) > 0 {
		ticker := time.NewTicker(tickInterval)
		defer ticker.Stop()
		ticks = ticker.C
	} else if err := l.raft.Campaign(); err != nil {
		return err
	}
	for {
		// Raft answers a lone voter's barrier without checking that its commit
		// index is recovered, so no call may come before it has gone idle.
		for l.raft.HasReady() {
			if err := l.handleReady(l.raft.Ready()); err != nil {
				return err
			}
		}
		l.settle()
		select {
		case <-l.quorum.life.Done():
			return errClosed
		case call := <-l.quorum.calls:
			call(l)
		case <-ticks:
			l.raft.Tick()
			l.line.tick()
			l.tickElection()
			l.tickRequest()
		case event := <-l.mesh.Events():
			if err := l.receive(event); err != nil {
				return err
			}
		}
	}
}

func (l *loop) receive(event mesh.Event) error {
	if event.Message == nil {
		l.linked(event.From)
		return nil
	}
	m := new(pb.Message)
	if err := proto.Unmarshal(event.Message, m); err != nil {
		l.logger.Warn("dropped a quorum message that cannot be read", "from", event.From, "cause", err)
		return nil
	}
	if m.GetTo() != l.self.RaftID {
		return nil // for a former life of this node
	}
	// The sender may have joined in entries that this node has yet to get.
	// Only messages without a term are ever relayed.
	if m.GetTerm() != 0 {
		l.routes[m.GetFrom()] = event.From
	}
	// A heartbeat commits no more than was acknowledged, and Raft would panic.
	if m.GetType() == pb.MsgHeartbeat && m.GetTerm() >= l.election.term && m.GetCommit() > l.store.lastIndex() {
		return errLostEntries
	}
	if m.GetType() != pb.MsgPreVote || !l.outbid(event.From, m) {
		_ = l.raft.Step(m) // what Raft refuses is as good as lost on the way
	}
	return nil
}

func (l *loop) handleReady(ready raft.Ready) error {
	if err := l.store.save(ready); err != nil {
		return err
	}
	if err := l.transmit(ready.Messages); err != nil {
		return err
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		if err := l.restore(ready.Snapshot); err != nil {
			return err
		}
	}
	for _, entry := range ready.CommittedEntries {
		if err := l.apply(entry); err != nil {
			return fmt.Errorf("applying entry %d of the metadata: %w", entry.GetIndex(), err)
		}
	}
	l.noteReads(ready.ReadStates)
	l.raft.Advance(ready)
	l.noteLeader()
	l.settle()
	return l.snapshotIfDue()
}

func (l *loop) transmit(messages []*pb.Message) error {
	for _, m := range messages {
		data, err := proto.Marshal(m)
		if err != nil {
			return err
		}
		node, known := l.routes[m.GetTo()]
		status := raft.SnapshotFinish
		if !known || !l.mesh.Send(node, data) {
			status = raft.SnapshotFailure
			l.raft.ReportUnreachable(m.GetTo())
		}
		// Queued is as good as sent: if it is lost, the append behind it is refused.
		if m.GetType() == pb.MsgSnap {
			l.raft.ReportSnapshot(m.GetTo(), status)
		}
	}
	return nil
}

func (l *loop) apply(entry *pb.Entry) error {
	l.applied = entry.GetIndex()
	switch {
	case entry.GetType() == pb.EntryConfChange:
		return l.applyStep(entry.GetData())
	case len(entry.GetData()) == 0:
		return nil
	}
	var p proposal
	if err := json.Unmarshal(entry.GetData(), &p); err != nil {
		return err
	}
	won := l.machine.apply(p)
	l.line.note(p, won)
	if r := l.request; r != nil && r.id == p.ID && !won {
		r.lost = true
	}
	return nil
}

func (l *loop) restore(snapshot *pb.Snapshot) error {
	if err := l.machine.restore(snapshot.GetData()); err != nil {
		return fmt.Errorf("reading a snapshot of the metadata: %w", err)
	}
	l.applied = snapshot.GetMetadata().GetIndex()
	l.line.disband()
	if r := l.request; r != nil && r.base != l.machine.Version {
		r.lost = true // unless the snapshot says that it won
	}
	return l.publishMembers()
}

// snapshotIfDue takes one whenever the members change, because a newcomer
// accepts only a snapshot that lists it.
func (l *loop) snapshotIfDue() error {
	entries := l.applied - l.store.snapshotIndex()
	every := uint64(cmp.Or(l.quorum.config.SnapshotEvery, defaultSnapshotEvery))
	if entries == 0 || entries < every && !l.membersChanged && !l.store.isBloated() {
		return nil
	}
	data, err := l.machine.snapshot()
	if err != nil {
		return fmt.Errorf("taking a snapshot of the metadata: %w", err)
	}
	if err := l.store.compact(l.applied, l.machine.Members.confState(), data); err != nil {
		return err
	}
	l.membersChanged = false
	return l.publishMembers()
}
