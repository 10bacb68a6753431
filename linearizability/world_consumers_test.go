package linearizability

import (
	"cmp"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	groupView history.View = 1
	queueView history.View = 2
)

func (w *world) rebalance() {
	if w.shape.members == 0 {
		return
	}
	w.tick()
	w.generation++
	for _, p := range w.partitions {
		grant := history.Event{Kind: history.Revoked, View: groupView, Pos: p.at(history.NoOffset), Generation: w.generation - 1}
		if w.generation > 1 {
			w.record(w.members[p.owner], grant)
		}
		former := p.owner
		p.owner, grant.Kind, grant.Generation = w.rng.IntN(len(w.members)), history.Assigned, w.generation
		w.record(w.members[p.owner], grant)
		if p.owner != former && w.fire(TwoOwners) {
			w.record(w.members[former], grant)
		}
		if p.owner != former && w.generation > 1 && w.fire(ZombieCommit) {
			w.tick()
			w.generation--
			w.commit(w.members[former], p, max(p.stored.offset, 0), 0, false)
			w.generation++
		}
		w.fetch(p)
	}
}

// fetch has a partition's owner resume from the committed offset.
func (w *world) fetch(p *simPartition) {
	if w.shape.members == 0 {
		return
	}
	member, got := w.members[p.owner], p.stored
	if w.fire(OffsetRegression) {
		// Both commits are sure: one in doubt could legally have landed late.
		for range 2 {
			w.tick()
			got = p.stored
			w.commit(member, p, max(p.stored.offset, 0), 0, false)
		}
		w.tick()
	}
	w.operate(member, history.Event{Kind: history.OffsetFetch, View: groupView, Pos: p.at(got.offset), Tag: got.tag})
	p.position = max(got.offset, 0)
}

// commit reports whether the member knows that it succeeded.
func (w *world) commit(member *history.Process, p *simPartition, offset int64, txn history.TxnID, mayFail bool) bool {
	w.tags++
	outcome, applied := history.OK, txn == 0
	if mayFail && w.mishap() {
		outcome = []history.Outcome{history.Rejected, history.Unknown}[w.rng.IntN(2)]
		applied = outcome == history.Unknown && w.rng.IntN(2) == 0
	}
	w.operate(member, history.Event{
		Kind: history.OffsetCommit, View: groupView, Pos: p.at(offset), Outcome: outcome, Generation: w.generation, Tag: w.tags, Txn: txn,
	})
	if applied {
		p.store(simOffset{offset, w.tags})
	}
	return outcome == history.OK
}

func (p *simPartition) store(o simOffset) { p.stored, p.stable = o, p.from(o.offset) }

func (p *simPartition) from(offset int64) []simRecord {
	i, _ := slices.BinarySearchFunc(p.stable, offset, func(r simRecord, offset int64) int { return cmp.Compare(r.offset, offset) })
	return p.stable[i:]
}

// consume polls a partition, and reports whether there was anything.
func (w *world) consume(p *simPartition) bool {
	w.now += 10 * time.Microsecond
	member, batch := w.members[p.owner], p.from(p.position)
	if batch = batch[:min(len(batch), 4*w.batch)]; len(batch) == 0 {
		return false
	}
	var txn history.TxnID
	if w.shape.members > 0 && w.delivery == history.ExactlyOnce {
		txn = w.newTxn()
	}
	w.deliver(member, p, batch, txn)
	p.position = batch[len(batch)-1].offset + 1
	switch {
	case w.shape.members == 0:
		p.stable = p.from(p.position)
	case w.delivery == history.AtMostOnce:
		if w.commit(member, p, p.position, 0, true) && !w.disturbed(member) {
			w.process(member, batch, 0)
		}
	case w.delivery == history.AtLeastOnce:
		if w.process(member, batch, 0); !w.disturbed(member) {
			w.commit(member, p, p.position, 0, true)
		}
	default:
		w.transact(member, p, batch, txn)
	}
	return true
}

func (w *world) deliver(member *history.Process, p *simPartition, batch []simRecord, txn history.TxnID) {
	read := history.Event{Kind: history.Read, Outcome: history.OK, View: groupView, Txn: txn, At: w.now + w.jitter()}
	for i, r := range batch {
		read.Msg, read.Pos = r.msg, p.at(r.offset)
		if i > 0 && i < len(batch)-1 && w.fire(Skipped) {
			continue
		}
		if w.record(member, read); w.fire(Rewound) {
			w.record(member, read)
		}
	}
	if len(p.pending) > 0 && w.fire(PrecommittedRead) {
		r := p.pending[0]
		r.txn.mustCommit, read.Msg, read.Pos = true, r.msg, p.at(r.offset)
		w.record(member, read)
		w.tick()
	}
	if w.fire(EndRegression) {
		w.operate(w.admin, history.Event{Kind: history.EndOffset, Pos: p.at(p.end)})
		w.tick()
		w.operate(w.admin, history.Event{Kind: history.EndOffset, Pos: p.at(p.end - 1)})
	}
}

func (w *world) process(member *history.Process, batch []simRecord, txn history.TxnID) {
	for i, r := range batch {
		// An earlier attempt, in a transaction in doubt, may have had the effect.
		firstAttempt := !r.attempted
		batch[i].attempted = true
		effect := history.Event{Kind: history.Processed, Outcome: history.OK, View: groupView, Msg: r.msg, Txn: txn}
		if txn != 0 && r.acked && firstAttempt && w.fire(LostProcessing) {
			continue
		}
		if w.record(member, effect); txn != 0 && w.fire(RepeatedProcessing) {
			w.record(member, effect)
		}
	}
}

func (w *world) transact(member *history.Process, p *simPartition, batch []simRecord, txn history.TxnID) {
	plantedBefore := w.planted
	w.process(member, batch, txn)
	mustCommit := w.planted != plantedBefore
	w.commit(member, p, p.position, txn, false)
	pending := simOffset{p.position, w.tags}
	if !mustCommit && w.disturbed(member) {
		return
	}
	if w.decide(member, txn, mustCommit) {
		p.store(pending)
	}
	if p.stored != pending || w.rng.IntN(10) == 0 {
		w.record(member, history.Event{Kind: history.Seek, View: groupView, Pos: p.at(history.NoOffset)})
		w.fetch(p)
	}
}

// disturbed reports whether the member crashed or was thrown out of the group.
func (w *world) disturbed(member *history.Process) bool {
	if !w.mishap() {
		return false
	}
	if w.crashes {
		w.record(member, history.Event{Kind: history.Crashed, View: groupView})
	}
	w.rebalance()
	return true
}

type simQueue struct {
	workers []*history.Process
	ready   []simTask
}

type simTask struct {
	msg        history.MessageID
	partition  int32
	deliveries int32
}

// work has a worker take tasks from the queue, and reports whether there were any.
func (w *world) work() bool {
	q := &w.queue
	worker, tasks := q.workers[w.rng.IntN(len(q.workers))], q.ready[:min(len(q.ready), 2*w.batch)]
	q.ready = q.ready[len(tasks):]
	for _, task := range tasks {
		e := history.Event{Kind: history.Read, Outcome: history.OK, View: queueView, Msg: task.msg, Generation: task.deliveries}
		e.Pos = history.Position{Partition: task.partition, Offset: history.NoOffset}
		w.operate(worker, e)
		settle := history.Event{Kind: history.Ack, Outcome: history.OK, View: queueView, Msg: task.msg}
		again := w.mishap()
		if again {
			switch w.rng.IntN(3) {
			case 0:
				settle.Kind = history.Nack
			case 1:
				settle.Outcome, again = history.Unknown, w.rng.IntN(2) == 0
			default:
				settle.Kind, again = history.DeadLetter, false
			}
		}
		w.operate(worker, settle)
		if task.deliveries++; again {
			q.ready = append(q.ready, task)
		}
	}
	return len(tasks) > 0
}
