package bank

import (
	"math/rand/v2"
	"testing"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestATransferSurvivesItsEncodingAndNeverPaysItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range uint64(200) {
		want := NewTransfer(history.NewMessageID(7, i), 3, random)
		want.Declined = i%2 == 0
		encoded := make([]byte, TransferBytes)
		want.Put(encoded)
		if got := Parse(encoded); got != want || got.From == got.To || max(got.From, got.To) > 2 || got.Amount == 0 {
			t.Fatalf("got %+v from %+v", got, want)
		}
	}
}

func TestTheSheetTellsWhatBecameOfATransfer(t *testing.T) {
	small, large := Transfer{ID: 5000, To: 1, Amount: 600}, Transfer{ID: 5000, To: 1, Amount: openingBalance + 1}
	// The figures are those applied once, declined, lost and repeated, the money gained, and the lowest balance.
	for name, c := range map[string]struct {
		apply func(*Books)
		want  [6]int64
	}{
		"applied":             {func(b *Books) { b.Deposit(b.Withdraw(small)) }, [6]int64{1, 0, 0, 0, 0, 400}},
		"declined":            {func(b *Books) { b.Deposit(b.Withdraw(large)) }, [6]int64{0, 1, 0, 0, 0, 1000}},
		"never taken up":      {func(*Books) {}, [6]int64{0, 0, 1, 0, 0, 1000}},
		"never deposited":     {func(b *Books) { b.Withdraw(small) }, [6]int64{0, 0, 1, 0, -600, 400}},
		"never withdrawn":     {func(b *Books) { b.Deposit(small) }, [6]int64{0, 0, 1, 0, 600, 1000}},
		"deposited twice":     {func(b *Books) { b.Deposit(b.Withdraw(small)); b.Deposit(small) }, [6]int64{0, 0, 0, 1, 600, 400}},
		"paid, then declined": {func(b *Books) { b.Deposit(b.Withdraw(small)); b.Deposit(b.Withdraw(small)) }, [6]int64{0, 0, 0, 1, 0, 400}},
		"repeated idempotently": {func(b *Books) {
			b.DepositOnce(b.WithdrawOnce(small))
			b.DepositOnce(b.WithdrawOnce(small))
		}, [6]int64{1, 0, 0, 0, 0, 400}},
		"aborted and tried again": {func(b *Books) { b.Release(b.Withdraw(small)); b.Deposit(b.Withdraw(small)) }, [6]int64{1, 0, 0, 0, 0, 400}},
		"paid without funds":      {func(b *Books) { b.Enter(large); b.Deposit(large) }, [6]int64{1, 0, 0, 0, 0, -1}},
	} {
		b := NewBooks(2)
		b.Request(small)
		c.apply(b)
		s := b.Sheet()
		if got := [6]int64{s.AppliedOnce, s.Declined, s.Lost, s.Repeated, s.Closing - s.Opening, s.LowestBalance}; got != c.want || s.Transfers != 1 {
			t.Errorf("%s: got %v of %d transfers, want %v", name, got, s.Transfers, c.want)
		}
		held := [3]bool{s.Invariants[0].Held, s.Invariants[1].Held, s.Invariants[2].Held}
		if s.Closing != s.Opening-s.Withdrawn+s.Deposited || held != [3]bool{c.want[4] == 0, c.want[2]+c.want[3] == 0, c.want[5] >= 0} {
			t.Errorf("%s: the sheet does not add up: %+v", name, s)
		}
	}
}
