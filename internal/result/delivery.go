package result

// Groups counts what the consumer groups did, over the whole run.
type Groups struct {
	// Commits is by outcome, and leaves out offsets that went into a transaction.
	Commits Outcomes `json:"commits"`
	// Probes counts the times that committed offsets were fetched, to check them.
	Probes int64 `json:"probes"`
	// Rebalances counts the generations that followed each group's first stable one.
	Rebalances int64 `json:"rebalances"`
	// Crashes counts the consumers that were dropped with work in hand.
	Crashes int64 `json:"crashes"`
	// Redelivered counts deliveries of a message that its subscription had had before.
	Redelivered int64 `json:"redelivered"`
}

// Outcomes counts operations by how they ended.
type Outcomes struct {
	OK      int64 `json:"ok"`
	Failed  int64 `json:"failed"`
	Unknown int64 `json:"unknown"`
}

// Transactions counts those of producers and consumers, over the whole run.
type Transactions struct {
	Committed int64 `json:"committed"`
	// Aborted counts all that cannot have committed, whether by choice or not.
	Aborted int64 `json:"aborted"`
	Unknown int64 `json:"unknown"`
	// Zombies counts the consumers that tried to commit after they were
	// replaced, and Fenced those of them that were refused.
	Zombies int64 `json:"zombies"`
	Fenced  int64 `json:"fenced"`
}

// Bank is a pipeline's balance sheet, in whole units of money.
type Bank struct {
	// Source says what the sheet was drawn up from, in words that follow "from".
	Source   string `json:"source"`
	Accounts int    `json:"accounts"`
	// Closing is Opening less Withdrawn plus Deposited, and should equal Opening.
	Opening   int64 `json:"opening"`
	Withdrawn int64 `json:"withdrawn"`
	Deposited int64 `json:"deposited"`
	Closing   int64 `json:"closing"`
	// LowestBalance is that of the poorest account at the end.
	LowestBalance int64 `json:"lowest_balance"`

	// Transfers counts those that entered the pipeline, and is the sum of the other four.
	Transfers   int64 `json:"transfers"`
	AppliedOnce int64 `json:"applied_once"`
	// Declined were refused, once, for want of funds.
	Declined int64 `json:"declined"`
	Lost     int64 `json:"lost"`
	Repeated int64 `json:"repeated"`

	// Invariants that did not hold are also the anomaly broken-invariant, which
	// says whether the promise allows that.
	Invariants []Invariant `json:"invariants"`
}

// Invariant is one of a bank's rules.
type Invariant struct {
	// Rule is such as "Money is conserved", and Found a sentence on what was seen.
	Rule  string `json:"rule"`
	Held  bool   `json:"held"`
	Found string `json:"found"`
}
