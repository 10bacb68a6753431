package linearizability

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// read takes a read by a view that must see only what was committed.
func (ts *transactions) read(e *history.Event) {
	t := ts.of(e.Msg)
	if t == nil {
		return
	}
	t.writeSeen, t.seenAt = true, min(t.seenAt, e.At)
	switch {
	case t.outcome == history.Rejected:
		ts.found.transactional(AbortedRead, e.Msg, func() string {
			return ts.found.say("Transaction %v did not commit, yet %v got its message %v.", t.id, e.View, e.Msg)
		})
		return
	case e.At < t.commitAt:
		ts.found.message(PrecommittedRead, e.Msg, func() string {
			return ts.found.say("Message %v reached %v before its transaction %v asked to commit.", e.Msg, e.View, t.id)
		})
	}
	ts.mayCycle = ts.mayCycle || (e.Txn != 0 && e.At <= t.commitAt)
}

// settle finds the transactions that took effect in part, or when they were fenced.
func (ts *transactions) settle(log *idSet) {
	var torn, zombies []*txn
	for _, t := range ts.byID.rows {
		if t.committed() && (t.writeLost || t.offsetLost) && (t.writeSeen || t.offsetSeen) {
			torn = append(torn, t)
		}
		if t.commitAt != never && len(ts.inits[t.producer]) > 0 {
			ts.found.checking(ZombieCommit)
		}
		if t.committed() && ts.fencing(t) != nil {
			zombies = append(zombies, t)
		}
	}
	byID := func(a, b *txn) int { return cmp.Compare(a.id, b.id) }
	slices.SortFunc(torn, byID)
	slices.SortFunc(zombies, byID)
	for _, t := range torn {
		ts.found.add(TornTransaction, func() occurrence { return ts.describeTorn(t, log) })
	}
	for _, t := range zombies {
		ts.found.add(ZombieCommit, func() occurrence {
			init := ts.fencing(t)
			return occurrence{txns: []history.TxnID{t.id}, events: []recorded{*init}, text: ts.found.say(
				"Transaction %v committed in epoch %d, though epoch %d had fenced its producer before it asked.", t.id, t.epoch, init.Generation)}
		})
	}
}

func (ts *transactions) fencing(t *txn) *recorded {
	inits := ts.inits[t.producer]
	for i := range inits {
		if inits[i].Generation > t.epoch && inits[i].At < t.commitAt {
			return &inits[i]
		}
	}
	return nil
}

func (ts *transactions) describeTorn(t *txn, log *idSet) occurrence {
	o := occurrence{txns: []history.TxnID{t.id}}
	var present, missing string
	for msg := range ts.writes(func(other *txn) bool { return other == t }) {
		part := &present
		if ts.found.tallies[Lost].blamed.has(msg) {
			part = &missing
		} else if !log.has(msg) {
			continue
		}
		if *part == "" {
			*part, o.messages = ts.found.say("its message %v", msg), append(o.messages, msg)
		}
	}
	o.text = ts.found.say("Transaction %v took effect in part: %s was seen, but %s is missing.",
		t.id, cmp.Or(present, "some of it"), cmp.Or(missing, "an offset that it committed"))
	return o
}

// findCycles looks for transactions that read each other's writes. Writes that
// merely interleave are no anomaly: a log never promised to keep them apart.
func (ts *transactions) findCycles(ctx context.Context, h *history.Reader) error {
	if !ts.mayCycle {
		return nil
	}
	g := readGraph{found: ts.found, edges: map[history.TxnID]map[history.TxnID]history.MessageID{}, depth: map[history.TxnID]int{}}
	err := scan(ctx, h, func(_ uint32, e *history.Event) {
		if e.Kind != history.Read || e.Outcome != history.OK || e.Txn == 0 || h.Header.Spec(e.View).Uncommitted {
			return
		}
		if writer := ts.of(e.Msg); writer != nil && writer.id != e.Txn && writer.committed() && ts.get(e.Txn).committed() {
			if g.edges[e.Txn] == nil {
				g.edges[e.Txn] = map[history.TxnID]history.MessageID{}
			}
			g.edges[e.Txn][writer.id] = e.Msg
		}
	})
	for _, id := range slices.Sorted(maps.Keys(g.edges)) {
		g.visit(id)
	}
	return err
}

// readGraph leads from each transaction to those whose messages it read.
type readGraph struct {
	found *findings
	edges map[history.TxnID]map[history.TxnID]history.MessageID
	path  []history.TxnID
	// depth is a transaction's place in the path, or finished.
	depth map[history.TxnID]int
}

const finished = -1

func (g *readGraph) visit(id history.TxnID) {
	if depth, visited := g.depth[id]; visited {
		if depth != finished {
			g.found.add(CircularRead, func() occurrence { return g.describe(g.path[depth:]) })
		}
		return
	}
	g.depth[id], g.path = len(g.path), append(g.path, id)
	for _, writer := range slices.Sorted(maps.Keys(g.edges[id])) {
		g.visit(writer)
	}
	g.depth[id], g.path = finished, g.path[:len(g.path)-1]
}

func (g *readGraph) describe(cycle []history.TxnID) occurrence {
	const maxSteps = 4
	o := occurrence{text: g.found.say("None of %d transactions can have come first:", len(cycle))}
	for i, reader := range cycle[:min(len(cycle), maxSteps)] {
		writer := cycle[(i+1)%len(cycle)]
		o.messages = append(o.messages, g.edges[reader][writer])
		o.text += g.found.say(" %v read %v from %v,", reader, g.edges[reader][writer], writer)
	}
	o.text += " in a circle."
	return o
}
