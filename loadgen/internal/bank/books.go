package bank

import (
	"math"
	"sync"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const pageEntries = 4096

// Books stands for a bank's database, which outlives any consumer. Each method
// is one atomic change, and is safe to call from any goroutine.
type Books struct {
	mu                   sync.Mutex
	balances             []int64
	withdrawn, deposited int64
	pages                map[history.MessageID]*[pageEntries]entry
}

// entry counts what was done about one transfer.
type entry struct {
	requested, receipted            bool
	withdrawals, declines, deposits uint8
}

// NewBooks opens the accounts.
func NewBooks(accounts int) *Books {
	b := &Books{balances: make([]int64, accounts), pages: map[history.MessageID]*[pageEntries]entry{}}
	for i := range b.balances {
		b.balances[i] = openingBalance
	}
	return b
}

func (b *Books) entry(id history.MessageID) *entry {
	page := b.pages[id/pageEntries]
	if page == nil {
		page = new([pageEntries]entry)
		b.pages[id/pageEntries] = page
	}
	return &page[id%pageEntries]
}

func increment(n *uint8) {
	if *n < math.MaxUint8 {
		*n++
	}
}

// Request notes that the transfer entered the pipeline, and so is owed an outcome.
func (b *Books) Request(t Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entry(t.ID).requested = true
}

// Receipt notes that the transfer came out of the pipeline, and reports whether that is news.
func (b *Books) Receipt(t Transfer) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.entry(t.ID)
	first, e.receipted = !e.receipted, true
	return first
}

// Withdraw takes the money if the payer has it, and returns the transfer as decided.
func (b *Books) Withdraw(t Transfer) Transfer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.decide(t)
}

// WithdrawOnce is Withdraw made idempotent: a repeat gets the first decision again.
func (b *Books) WithdrawOnce(t Transfer) Transfer {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e := b.entry(t.ID); e.withdrawals > 0 || e.declines > 0 {
		t.Declined = e.declines > 0
		return t
	}
	return b.decide(t)
}

func (b *Books) decide(t Transfer) Transfer {
	t.Declined = b.balances[t.From] < int64(t.Amount)
	b.enter(t)
	return t
}

// Enter records a decision that was made elsewhere, whatever the payer has.
func (b *Books) Enter(t Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.enter(t)
}

func (b *Books) enter(t Transfer) {
	if t.Declined {
		increment(&b.entry(t.ID).declines)
		return
	}
	increment(&b.entry(t.ID).withdrawals)
	b.balances[t.From] -= int64(t.Amount)
	b.withdrawn += int64(t.Amount)
}

// Release undoes a Withdraw whose transaction was aborted.
func (b *Books) Release(t Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.Declined {
		b.entry(t.ID).declines--
		return
	}
	b.entry(t.ID).withdrawals--
	b.balances[t.From] += int64(t.Amount)
	b.withdrawn -= int64(t.Amount)
}

// Deposit pays the payee, unless the transfer was declined.
func (b *Books) Deposit(t Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deposit(t)
}

// DepositOnce is Deposit made idempotent.
func (b *Books) DepositOnce(t Transfer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entry(t.ID).deposits == 0 {
		b.deposit(t)
	}
}

func (b *Books) deposit(t Transfer) {
	if t.Declined {
		return
	}
	increment(&b.entry(t.ID).deposits)
	b.balances[t.To] += int64(t.Amount)
	b.deposited += int64(t.Amount)
}
