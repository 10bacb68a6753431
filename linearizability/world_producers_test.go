package linearizability

import (
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (w *world) produce(p *simProducer) {
	w.now += 10 * time.Microsecond
	part := w.partitions[w.rng.IntN(len(w.partitions))]
	var txn history.TxnID
	if w.transactions {
		if p.txn == nil {
			p.txn = &simTxn{id: w.newTxn(), open: true, partitions: map[*simPartition]bool{}}
			w.record(p.sends, history.Event{Kind: history.TxnBegin, Txn: p.txn.id})
		}
		txn, p.txn.partitions[part] = p.txn.id, true
	}
	ack := history.Event{Kind: history.Complete, Outcome: history.OK, Began: w.now - w.jitter(), At: w.now + w.jitter()}
	lands := true
	if p.txn == nil && w.mishap() {
		ack.Outcome = []history.Outcome{history.Rejected, history.Unknown}[w.rng.IntN(2)]
		lands = ack.Outcome == history.Unknown && w.rng.IntN(2) == 0
	}
	size, plantedBefore := 1+w.rng.IntN(w.batch), w.planted
	swap := size > 1 && ack.Outcome == history.OK && w.fire(Reordered)
	for i := range size {
		w.record(p.sends, history.Event{Kind: history.Send, At: ack.Began, Msg: p.next + history.MessageID(i), Txn: txn, Pos: history.Position{Offset: history.NoOffset}})
	}
	for i := range size {
		if swap && i < 2 {
			i = 1 - i
		}
		ack.Msg, ack.Pos = p.next+history.MessageID(i), part.at(history.NoOffset)
		if ack.Outcome == history.OK {
			ack.Pos.Offset = part.end
		}
		if lands {
			w.append(part, simRecord{msg: ack.Msg, txn: p.txn, acked: ack.Outcome == history.OK})
		}
		w.record(p.acks, w.falsify(ack, part))
	}
	p.next += history.MessageID(size)
	if p.txn != nil {
		p.txn.mustCommit = p.txn.mustCommit || w.planted != plantedBefore
		if w.rng.IntN(3) == 0 {
			w.endTxn(p)
		}
	}
	w.stabilise(part)
}

func (w *world) falsify(ack history.Event, part *simPartition) history.Event {
	switch {
	case ack.Outcome != history.OK:
	case w.fire(InconsistentOffset):
		ack.Pos.Offset++
	case part.anyAcked && w.fire(NotLinearizable):
		ack.Began, ack.At = time.Microsecond, time.Microsecond
	}
	return ack
}

func (w *world) append(p *simPartition, r simRecord) {
	r.offset, p.end = p.end, p.end+1
	p.pending = append(p.pending, r)
}

// strand writes a last message that no reader gets, in a transaction that never ends or in none.
func (w *world) strand(txn history.TxnID) {
	w.tick()
	p, part := w.producers[0], w.partitions[w.rng.IntN(len(w.partitions))]
	w.record(p.sends, history.Event{Kind: history.Send, Msg: p.next, Txn: txn, Pos: history.Position{Offset: history.NoOffset}})
	w.record(p.acks, history.Event{Kind: history.Complete, Outcome: history.OK, Began: w.now, Msg: p.next, Pos: part.at(part.end)})
	r := simRecord{msg: p.next}
	if txn != 0 {
		r.txn = &simTxn{id: txn, open: true}
	}
	w.append(part, r)
}

// entangle has two open transactions read each other's last writes.
func (w *world) entangle() {
	if len(w.producers) < 2 || w.producers[0].txn == nil || w.producers[1].txn == nil || !w.fire(CircularRead) {
		return
	}
	for i, p := range w.producers[:2] {
		p.txn.mustCommit = true
		w.record(p.sends, history.Event{
			Kind: history.Read, Outcome: history.OK, View: groupView, Txn: p.txn.id, Msg: w.producers[1-i].next - 1, Pos: history.Position{Offset: history.NoOffset},
		})
	}
	for _, p := range w.producers[:2] {
		w.endTxn(p)
	}
}

func (w *world) newTxn() history.TxnID {
	w.txns++
	return history.NewTxnID(0, w.txns)
}

// decide ends a transaction, and reports whether it committed.
func (w *world) decide(p *history.Process, txn history.TxnID, mustCommit bool) bool {
	ask, answer, committed := history.TxnCommit, history.OK, true
	if !mustCommit && w.mishap() {
		switch committed = false; w.rng.IntN(3) {
		case 0:
			ask = history.TxnAbort
		case 1:
			answer = history.Rejected
		default:
			answer, committed = history.Unknown, w.rng.IntN(2) == 0
		}
	}
	w.now += time.Microsecond
	w.record(p, history.Event{Kind: ask, Txn: txn})
	w.record(p, history.Event{Kind: history.TxnEnd, Txn: txn, Outcome: answer, At: w.now + w.jitter()})
	return committed
}

func (w *world) endTxn(p *simProducer) {
	if p.txn == nil {
		return
	}
	p.txn.open, p.txn.aborted = false, !w.decide(p.sends, p.txn.id, p.txn.mustCommit)
	for _, part := range w.partitions {
		if p.txn.partitions[part] {
			part.end++ // The marker.
			w.stabilise(part)
		}
	}
	p.txn = nil
}

// stabilise moves the last stable offset on. What it passes can no longer
// change, so the read-back is recorded here, with a time after the run's end.
func (w *world) stabilise(p *simPartition) {
	for len(p.pending) > 0 && (p.pending[0].txn == nil || !p.pending[0].txn.open) {
		r := p.pending[0]
		p.pending = p.pending[1:]
		read := history.Event{Kind: history.Read, At: time.Hour, Outcome: history.OK, Msg: r.msg, Pos: p.at(r.offset)}
		if r.txn != nil && r.txn.aborted {
			continue
		}
		p.stable, p.anyAcked = append(p.stable, r), p.anyAcked || r.acked
		if w.shape.queue {
			w.queue.ready = append(w.queue.ready, simTask{msg: r.msg, partition: p.id})
		}
		switch {
		case w.fire(Lost), r.txn != nil && r.txn.partlyRead && w.fire(TornTransaction):
			continue
		case w.fire(Corrupt):
			read.Outcome, read.Msg = history.Damaged, 0
		case w.fire(Duplicate):
			w.append(p, r)
		case w.fire(Phantom):
			w.append(p, simRecord{msg: history.NewMessageID(999, 0)})
		case w.fire(AbortedRead):
			refused := history.NewMessageID(999, 0)
			w.record(w.admin, history.Event{Kind: history.Send, Msg: refused})
			w.record(w.admin, history.Event{Kind: history.Complete, Msg: refused, Outcome: history.Rejected})
			w.append(p, simRecord{msg: refused})
		}
		if w.record(w.readBack, read); r.txn != nil {
			r.txn.partlyRead = true
		}
	}
}
