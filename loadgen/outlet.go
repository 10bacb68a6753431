package loadgen

import (
	"context"
	"sync"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// outlet wraps the producer of a worker's results, to record its sends.
type outlet struct {
	client.Producer
	clock    *clock
	payloads *payloads
	workload *Workload
	debts    *debts
	done     client.Completion
	number   uint32
	sequence uint64
	// txn is the open transaction, if any.
	txn history.TxnID

	mu sync.Mutex
	// events is nil once the outlet is closed, which leaves the rest unknown.
	events *history.Process
	// sends is indexed by token.
	sends []history.Event
}

func (g *Generator) newOutlet(done client.Completion) *outlet {
	return &outlet{clock: g.clock, payloads: g.payloads, workload: &g.workload, debts: g.debts, done: done, number: g.newProducerNumber(), events: g.history.NewProcess()}
}

func (w *worker) openOutlet(ctx context.Context, done client.Completion) (_ client.Producer, err error) {
	w.outlet = w.g.newOutlet(done)
	w.outlet.Producer, err = w.g.driver.Producer(ctx, w.outlet.complete)
	return w.outlet, err
}

func (o *outlet) nextID() history.MessageID {
	o.sequence++
	return history.NewMessageID(o.number, o.sequence-1)
}

func (o *outlet) Send(token uint32, m client.Message) {
	id, _ := stampOf(m.Value)
	e := history.Event{Kind: history.Send, At: o.clock.now(), Msg: id, Pos: history.Position{Topic: m.Destination, Offset: history.NoOffset}, Txn: o.txn}
	o.mu.Lock()
	for int(token) >= len(o.sends) {
		o.sends = append(o.sends, history.Event{})
	}
	o.sends[token] = e
	o.events.Record(&e)
	o.mu.Unlock()
	m.ID = o.payloads.brokerID(id)
	o.Producer.Send(token, m)
}

func (o *outlet) complete(token uint32, at history.Position, outcome history.Outcome, err error) {
	o.mu.Lock()
	if send := &o.sends[token]; o.events != nil {
		o.events.Record(&history.Event{Kind: history.Complete, At: o.clock.now(), Began: send.At, Msg: send.Msg, Pos: o.workload.claimed(at), Outcome: outcome})
		if outcome != history.OK {
			o.debts.forgive(send.Msg)
		} else if o.debts != nil {
			o.debts.results.Add(1)
		}
	}
	o.mu.Unlock()
	o.done(token, at, outcome, err)
}

func (o *outlet) Close() {
	o.mu.Lock()
	o.events = nil
	o.mu.Unlock()
	o.Producer.Close()
}
