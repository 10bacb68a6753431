package quorum

import (
	"encoding/binary"

	"go.etcd.io/raft/v3"
)

type requestKind int

const (
	// turn waits until no other node has a better claim to propose.
	turn requestKind = iota
	// barrier waits until everything committed before it has been applied.
	barrier
	// change waits until a proposal has taken effect, or never can.
	change
)

// Raft says nothing of a message that is lost, so a request is repeated, ever more slowly.
const (
	firstRepeatTicks   = 5
	slowestRepeatTicks = 40
)

// request is one step of a Commit. The loop works on one at a time.
type request struct {
	kind      requestKind
	id        uint64
	base      uint64 // the version that was decided on
	data      []byte // the encoded proposal
	abandoned <-chan struct{}
	outcome   chan bool

	readIndex            uint64 // what a barrier has to apply, once the leader has said
	lost                 bool   // the proposal reached the log too late
	ticksLeft, ticksLast int
}

func (l *loop) begin(r *request) {
	l.request = r
	if r.kind == barrier {
		r.id = randomID()
		l.leaveLine()
	}
	l.issue()
}

// leaveLine tells the others not to wait for this node, which has nothing to propose after all.
func (l *loop) leaveLine() {
	if !l.line.leave(l.self.Node) {
		return
	}
	if data, err := encodeProposal(proposal{ID: randomID(), Node: l.self.Node}); err == nil {
		_ = l.raft.Propose(data) // if it is lost, their patience runs out
	}
}

// issue hands the request to Raft, for the first time or again.
func (l *loop) issue() {
	r := l.request
	if r == nil {
		return
	}
	select {
	case <-r.abandoned:
		l.request = nil
		return
	default:
	}
	r.ticksLast = min(max(2*r.ticksLast, firstRepeatTicks), slowestRepeatTicks)
	r.ticksLeft = r.ticksLast
	switch {
	case r.kind == barrier && r.readIndex == 0:
		l.raft.ReadIndex(binary.BigEndian.AppendUint64(nil, r.id))
	case r.kind == change && r.base != l.machine.Version:
		r.lost = true
	case r.kind == change && l.raft.Propose(r.data) != nil:
		r.ticksLeft, r.ticksLast = 1, 0
	}
}

func (l *loop) tickRequest() {
	if r := l.request; r != nil {
		if r.ticksLeft--; r.ticksLeft <= 0 {
			l.issue()
		}
	}
}

func (l *loop) noteReads(reads []raft.ReadState) {
	for _, read := range reads {
		if r := l.request; r != nil && len(read.RequestCtx) == 8 && binary.BigEndian.Uint64(read.RequestCtx) == r.id {
			r.readIndex = read.Index
		}
	}
}

// settle answers the request if its outcome is known.
func (l *loop) settle() {
	r := l.request
	if r == nil {
		return
	}
	var known, stands bool
	switch r.kind {
	case turn:
		known = l.line.admits(l.self.Node)
	case barrier:
		known, stands = r.readIndex != 0 && l.applied >= r.readIndex, r.base == l.machine.Version
	case change:
		stands = l.machine.LastWon[l.self.Node] == r.id
		known = stands || r.lost
	}
	if known {
		r.outcome <- stands
		l.request = nil
	}
}
