package bank

import (
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Sheet draws up the balance sheet, and judges the bank's invariants by it.
func (b *Books) Sheet() result.Bank {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := result.Bank{
		Accounts: len(b.balances), Opening: openingBalance * int64(len(b.balances)),
		Withdrawn: b.withdrawn, Deposited: b.deposited, LowestBalance: slices.Min(b.balances),
	}
	for _, balance := range b.balances {
		s.Closing += balance
	}
	example := ""
	for _, page := range slices.Sorted(maps.Keys(b.pages)) {
		for i, e := range b.pages[page] {
			if e != (entry{}) && !count(&s, e) && example == "" {
				example = fmt.Sprintf(" The first, %v, has withdrawals: %d, refusals: %d, deposits: %d.",
					page*pageEntries+history.MessageID(i), e.withdrawals, e.declines, e.deposits)
			}
		}
	}
	n := units.FormatCount
	s.Invariants = []result.Invariant{{
		Rule: "Money is conserved", Held: s.Closing == s.Opening,
		Found: fmt.Sprintf("The accounts opened with %s and closed with %s.", n(s.Opening), n(s.Closing)),
	}, {
		Rule: "Each transfer is applied once", Held: example == "",
		Found: fmt.Sprintf("Of %s transfers, %s were lost and %s repeated.%s", n(s.Transfers), n(s.Lost), n(s.Repeated), example),
	}, {
		Rule: "No balance is negative", Held: s.LowestBalance >= 0,
		Found: fmt.Sprintf("The lowest is %d, in account %d.", s.LowestBalance, slices.Index(b.balances, s.LowestBalance)),
	}}
	return s
}

// count reports whether the transfer was dealt with exactly once.
func count(s *result.Bank, e entry) bool {
	s.Transfers++
	switch decisions := int(e.withdrawals) + int(e.declines); {
	case decisions > 1 || e.deposits > 1:
		s.Repeated++
		return false
	case decisions == 0 || e.withdrawals != e.deposits:
		s.Lost++
		return false
	case e.declines == 1:
		s.Declined++
	default:
		s.AppliedOnce++
	}
	return true
}
