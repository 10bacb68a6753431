package quorum

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brokerlab/brokerlab/broker/internal/quorum/wal"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	logName = "log"
	// snapshotAfterBytes bounds a log of few but large entries.
	snapshotAfterBytes = 16 << 20
)

// store is Raft's storage, in memory and in one file. The identity is in that
// file too, so that no accident can keep a Raft id and lose its log.
//
// Each record is a Raft message used as a container for the hard state and
// entries. The first also holds the snapshot, and the identity as its context.
type store struct {
	fs       vfs.FS
	name     string
	identity identity
	memory   *raft.MemoryStorage
	hard     *pb.HardState
	snapshot *pb.Snapshot
	file     *wal.Writer
}

// openStore recovers the folder of the given node, or gives an empty one an identity.
func openStore(disk vfs.FS, dir string, node int32, nodes []int32) (*store, error) {
	s := &store{fs: disk, name: path.Join(dir, logName), memory: raft.NewMemoryStorage()}
	switch err := s.load(); {
	case errors.Is(err, fs.ErrNotExist):
		s.identity.member = member{node, randomID()}
	case errors.Is(err, wal.ErrDamaged) && len(nodes) > 1:
		return nil, fmt.Errorf("reading the metadata: %w; empty this node's folder, and it will catch up from its peers", err)
	case err != nil:
		return nil, fmt.Errorf("reading the metadata: %w", err)
	case s.identity.Node != node:
		return nil, fmt.Errorf("the folder belongs to node %d, and this is node %d", s.identity.Node, node)
	}
	if c := s.identity.Cluster; c != nil {
		if founders := slices.Sorted(maps.Keys(c.Founders)); !slices.Equal(founders, nodes) {
			return nil, errOtherNodes(founders, nodes)
		}
	} else if len(nodes) == 1 {
		return s, nil // nobody learns the id before adopt has written it
	}
	// What was read may never have been synced, and may end in a torn record.
	if err := s.rewrite(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *store) load() error {
	records, err := wal.Read(s.fs, s.name)
	if err != nil {
		return err
	}
	for i, data := range records {
		var record pb.Message
		if err := proto.Unmarshal(data, &record); err != nil {
			return err
		}
		if i == 0 {
			if err := json.Unmarshal(record.GetContext(), &s.identity); err != nil {
				return err
			}
		}
		hard := &pb.HardState{Term: record.Term, Vote: record.Vote, Commit: record.Commit}
		if err := s.remember(record.GetSnapshot(), record.GetEntries(), hard); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) remember(snapshot *pb.Snapshot, entries []*pb.Entry, hard *pb.HardState) error {
	if !raft.IsEmptySnap(snapshot) {
		s.snapshot = snapshot
		if err := s.memory.ApplySnapshot(snapshot); err != nil {
			return err
		}
	}
	if !raft.IsEmptyHardState(hard) {
		s.hard = hard
	}
	return errors.Join(s.memory.SetHardState(s.hard), s.memory.Append(entries))
}

// adopt makes the folder a cluster's. Every member's log begins with the same
// snapshot, in which the founders are the voters.
func (s *store) adopt(c *cluster) error {
	founders := members{Voters: c.Founders}
	data, err := json.Marshal(image{ledger: ledger{Members: founders}})
	if err != nil {
		return err
	}
	s.identity.Cluster = c
	one := new(uint64(1))
	return s.save(raft.Ready{
		Snapshot:  &pb.Snapshot{Data: data, Metadata: &pb.SnapshotMetadata{Index: one, Term: one, ConfState: founders.confState()}},
		HardState: &pb.HardState{Term: one, Commit: one},
	})
}

// save returns once everything that the messages of ready depend on is durable.
func (s *store) save(ready raft.Ready) error {
	if err := s.remember(ready.Snapshot, ready.Entries, ready.HardState); err != nil {
		return err
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		return s.rewrite()
	}
	if len(ready.Entries) == 0 && raft.IsEmptyHardState(ready.HardState) {
		return nil
	}
	data, err := proto.Marshal(s.record(ready.Entries))
	if err == nil {
		err = s.file.Append(data)
	}
	// A commit index alone can be learned again. Writing it still pays: it
	// vouches for the record before it, should that one be damaged.
	if err == nil && ready.MustSync {
		err = s.file.Sync()
	}
	return writeError(err)
}

func (s *store) record(entries []*pb.Entry) *pb.Message {
	return &pb.Message{Term: new(s.hard.GetTerm()), Vote: new(s.hard.GetVote()), Commit: new(s.hard.GetCommit()), Entries: entries}
}

// compact replaces the entries up to index by a snapshot. Those since the
// former snapshot stay in memory, for a node that is only a little behind.
func (s *store) compact(index uint64, conf *pb.ConfState, data []byte) error {
	former := s.snapshotIndex()
	snapshot, err := s.memory.CreateSnapshot(index, conf, data)
	if err != nil {
		return err
	}
	if err := s.memory.Compact(former); err != nil && !errors.Is(err, raft.ErrCompacted) {
		return err
	}
	s.snapshot = snapshot
	return s.rewrite()
}

func (s *store) rewrite() (err error) {
	first := s.record(nil)
	first.Snapshot = s.snapshot
	if from, last := s.snapshotIndex()+1, s.lastIndex(); from <= last {
		if first.Entries, err = s.memory.Entries(from, last+1, math.MaxUint64); err != nil {
			return err
		}
	}
	if first.Context, err = json.Marshal(s.identity); err != nil {
		return err
	}
	data, err := proto.Marshal(first)
	if err != nil {
		return err
	}
	// Windows does not replace a file that is open.
	if err = s.close(); err == nil {
		s.file, err = wal.Replace(s.fs, s.name, data)
	}
	return writeError(err)
}

func writeError(err error) error {
	if err != nil {
		return fmt.Errorf("writing the metadata: %w", err)
	}
	return nil
}

// isBloated reports whether a snapshot would cost less than the appends since the last one did.
func (s *store) isBloated() bool {
	first, appended := s.file.Size()
	return appended > max(first, snapshotAfterBytes)
}

func (s *store) snapshotIndex() uint64 { return s.snapshot.GetMetadata().GetIndex() }

func (s *store) lastIndex() uint64 {
	index, _ := s.memory.LastIndex() // never fails
	return index
}

func (s *store) lastTerm() uint64 {
	term, _ := s.memory.Term(s.lastIndex()) // the last entry's is always there
	return term
}

func (s *store) close() error {
	if s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}
