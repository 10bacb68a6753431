package reports

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// Tallies count what groups, queues and transactions did, in a run that had any.
func (r run) Tallies() []factSheet {
	var tallies []factSheet
	if g := r.Groups; g != nil {
		tallies = append(tallies, factSheet{"Groups", slices.Concat(
			always(g.Commits.OK, "commit", "commits"),
			ifAny(g.Commits.Failed, "failed commit", "failed commits"),
			ifAny(g.Commits.Unknown, "commit of unknown outcome", "commits of unknown outcome"),
			ifAny(g.Probes, "check of the offsets", "checks of the offsets"),
			always(g.Rebalances, "rebalance", "rebalances"),
			always(g.Crashes, "consumer crash", "consumer crashes"),
			always(g.Redelivered, "redelivery", "redeliveries"),
		)})
	}
	if r.Queue != nil {
		tallies = append(tallies, r.queueTally())
	}
	if t := r.Transactions; t != nil {
		counts := []pair{{"committed", format.Count(t.Committed)}, {"aborted", format.Count(t.Aborted)}, {"of unknown outcome", format.Count(t.Unknown)}}
		if t.Zombies > 0 {
			counts = append(counts, pair{"zombies fenced", format.Count(t.Fenced) + " of " + format.Count(t.Zombies)})
		}
		tallies = append(tallies, factSheet{"Transactions", counts})
	}
	return tallies
}

func always(n int64, one, many string) []pair {
	if n == 1 {
		return []pair{{one, "1"}}
	}
	return []pair{{many, format.Count(n)}}
}

func ifAny(n int64, one, many string) []pair {
	if n == 0 {
		return nil
	}
	return always(n, one, many)
}

// bankRule is an invariant with what it means for the verdict.
type bankRule struct {
	result.Invariant
	Status status
}

// BankRules is empty in a run without a bank.
func (r run) BankRules() []bankRule {
	if r.Bank == nil {
		return nil
	}
	broken := status{bad, "broken"}
	if slices.ContainsFunc(r.Found(), func(c check) bool { return c.Kind == "broken-invariant" && c.Allowed }) {
		broken = status{doubt, "broken, allowed"}
	}
	var rules []bankRule
	for _, invariant := range r.Bank.Invariants {
		rule := bankRule{invariant, broken}
		if invariant.Held {
			rule.Status = status{r.clearTone(), "held"}
		}
		rules = append(rules, rule)
	}
	return rules
}

// BankSource says what the balance sheet rests on.
func (r run) BankSource() string {
	return fmt.Sprintf("The balance sheet of %s, drawn up from %s.", format.Counted(r.Bank.Accounts, "account"), r.Bank.Source)
}

// BankSheets set out the money and the transfers.
func (r run) BankSheets() []factSheet {
	b := r.Bank
	return []factSheet{
		{"money", []pair{
			{"at the opening", format.Count(b.Opening)}, {"withdrawn", format.Count(b.Withdrawn)}, {"deposited", format.Count(b.Deposited)},
			{"at the close", format.Count(b.Closing)}, {"in the poorest account", format.Count(b.LowestBalance)},
		}},
		{"transfers", []pair{
			{"in all", format.Count(b.Transfers)}, {"applied once", format.Count(b.AppliedOnce)}, {"declined", format.Count(b.Declined)},
			{"lost", format.Count(b.Lost)}, {"repeated", format.Count(b.Repeated)},
		}},
	}
}

// BankSentences are BankSheets in two lines.
func (r run) BankSentences() []string {
	sheets := r.BankSheets()
	return []string{"Money: " + sentence(sheets[0].Facts), "Transfers: " + sentence(sheets[1].Facts)}
}
