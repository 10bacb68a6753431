package loadgen

import (
	"context"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/bank"
)

// rememberedTransfers is how far back a stage's deduplication reaches.
const rememberedTransfers = 1 << 20

// banking is the state of a pipeline.
type banking struct {
	// The stages work on live, and the verdict is on judged. They are the same
	// books unless there are transactions: these cover only the log, so the log
	// is then the truth, and judged is built from reading it back.
	live, judged *bank.Books
}

func newBanking(w *Workload) *banking {
	b := &banking{live: bank.NewBooks(w.Pipeline.Accounts)}
	if b.judged = b.live; w.Delivery == history.ExactlyOnce {
		b.judged = bank.NewBooks(w.Pipeline.Accounts)
	}
	return b
}

func transferIn(value []byte) bank.Transfer { return bank.Parse(value[stampBytes:]) }

func accountKey(account uint32) uint64 { return uint64(account) + 1 }

// audit takes each intact message that is read back.
func (g *Generator) audit(d *client.Delivery) {
	b, t := g.bank, transferIn(d.Value)
	switch first := g.subscriptions[0]; {
	case d.At.Topic == requested:
		// A send of unknown outcome may land after the first stage has left.
		if i := first.index(d.At); i >= 0 && d.At.Offset < first.next[i].Load() {
			b.judged.Request(t)
		}
	case b.judged == b.live:
	case d.At.Topic == withdrawn:
		b.judged.Enter(t)
	case d.At.Topic == deposited:
		b.judged.Deposit(t)
	}
}

// balance records the bank's invariants. Only a pipeline that has drained can be held to them.
func (g *Generator) balance() *result.Bank {
	sheet := g.bank.judged.Sheet()
	if sheet.Source = "the books that the stages wrote to"; g.bank.judged != g.bank.live {
		sheet.Source = "the committed messages that were read back"
	}
	for _, invariant := range sheet.Invariants {
		outcome, verdict := history.OK, " holds. "
		if !invariant.Held {
			outcome, verdict = history.Rejected, " does not hold. "
		}
		note := g.history.Note(`The rule "` + invariant.Rule + `"` + verdict + invariant.Found)
		g.marks.record(history.Event{Kind: history.Invariant, At: g.clock.now(), Outcome: outcome, Tag: note})
	}
	return &sheet
}

// stage is what one subscription of a pipeline does with a transfer.
type stage interface {
	// apply returns the transfer to pass on, if any.
	apply(context.Context, bank.Transfer) (_ bank.Transfer, passOn bool, _ error)
	// conclude follows apply, in a transaction.
	conclude(bank.Transfer, history.Outcome)
}

// stageFor returns nil for the last subscription, which only takes receipts.
func (b *banking) stageFor(r route, w *Workload) stage {
	books, withdraws := b.live, r.output == withdrawn
	s := handler{change: books.Withdraw}
	if !withdraws {
		s.change = unchangedBy(books.Deposit)
	}
	switch guard := w.Pipeline.Guard; {
	case r.output == noOutput:
		return nil
	// Money is set aside until its withdrawal is known to have failed, and cannot
	// be spent until its deposit is known to stand. So doubt never overdraws.
	case w.Delivery == history.ExactlyOnce && withdraws:
		s.after, s.then = history.Rejected, books.Release
	case w.Delivery == history.ExactlyOnce:
		s = handler{change: unchangedBy(func(bank.Transfer) {}), after: history.OK, then: books.Deposit}
	case guard == Idempotent && withdraws:
		s.change = books.WithdrawOnce
	case guard == Idempotent:
		s.change = unchangedBy(books.DepositOnce)
	case guard == Deduplication:
		return deduplicated{s, client.NewDeduplicator[history.MessageID](rememberedTransfers)}
	}
	return s
}

func unchangedBy(apply func(bank.Transfer)) func(bank.Transfer) bank.Transfer {
	return func(t bank.Transfer) bank.Transfer { apply(t); return t }
}

// handler makes its change to every transfer, and calls then if the transaction's outcome is after.
type handler struct {
	change func(bank.Transfer) bank.Transfer
	after  history.Outcome
	then   func(bank.Transfer)
}

func (h handler) apply(_ context.Context, t bank.Transfer) (bank.Transfer, bool, error) {
	return h.change(t), true, nil
}

func (h handler) conclude(t bank.Transfer, outcome history.Outcome) {
	if outcome == h.after {
		h.then(t)
	}
}

// deduplicated keeps its memory outside the workers, as if in the bank's database.
type deduplicated struct {
	handler
	seen *client.Deduplicator[history.MessageID]
}

func (d deduplicated) apply(ctx context.Context, t bank.Transfer) (_ bank.Transfer, passOn bool, _ error) {
	err := d.seen.Do(ctx, t.ID, func() error {
		t, passOn = d.change(t), true
		return nil
	})
	return t, passOn, err
}
