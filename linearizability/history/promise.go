package history

import "slices"

// Promise is what a configuration guarantees. Its zero value guarantees everything.
type Promise struct {
	NoLoss       Guarantee `json:"no_loss,omitzero"`
	NoDuplicates Guarantee `json:"no_duplicates,omitzero"`
	Order        Guarantee `json:"order,omitzero"`
	// NoLostProcessing and NoRepeatedProcessing are about the effects of messages.
	NoLostProcessing     Guarantee `json:"no_lost_processing,omitzero"`
	NoRepeatedProcessing Guarantee `json:"no_repeated_processing,omitzero"`
	// Atomicity is that every transaction ends, and takes effect whole or not at all.
	Atomicity Guarantee `json:"atomicity,omitzero"`
	// DurableOffsets is that a group's committed offsets and generations survive.
	DurableOffsets Guarantee `json:"durable_offsets,omitzero"`
	// FreshReads is that no deposed node answers with an old committed or end offset.
	FreshReads Guarantee `json:"fresh_reads,omitzero"`
	// Retention lets a log drop what lies before its StartOffset.
	Retention bool `json:"retention,omitempty"`
	// Compaction lets a log drop a message when it holds a later one with that key.
	Compaction bool `json:"compaction,omitempty"`
	// Text is the promise in plain words, a sentence an element.
	Text []string `json:"text,omitempty"`
}

// Guarantee is one part of a promise. Its zero value holds whatever happens.
type Guarantee struct {
	// Waived means that it was never promised.
	Waived bool `json:"waived,omitempty"`
	// Unless lists the faults that excuse a breach which they can have caused.
	Unless []Cause `json:"unless,omitempty"`
	// Copies is how many nodes at least hold what is guaranteed. A cause that
	// LosesData is an excuse only if it struck that many together. Zero means one.
	Copies int `json:"copies,omitempty"`
}

// Or returns the guarantee that is excused whenever g or other is.
func (g Guarantee) Or(other Guarantee) Guarantee {
	either := Guarantee{Waived: g.Waived || other.Waived, Unless: slices.Clone(g.Unless), Copies: min(g.Copies, other.Copies)}
	for _, cause := range other.Unless {
		if !slices.Contains(either.Unless, cause) {
			either.Unless = append(either.Unless, cause)
		}
	}
	if !slices.ContainsFunc(g.Unless, Cause.LosesData) {
		either.Copies = other.Copies
	} else if !slices.ContainsFunc(other.Unless, Cause.LosesData) {
		either.Copies = g.Copies
	}
	return either
}

// Delivery is how often a consumer undertakes to process each message.
type Delivery string

// The delivery modes.
const (
	AtMostOnce  Delivery = "at-most-once"
	AtLeastOnce Delivery = "at-least-once"
	ExactlyOnce Delivery = "exactly-once"
)

// WithDelivery adds what consumers in this mode guarantee, on a system that promises p.
func (p Promise) WithDelivery(d Delivery) Promise {
	switch d {
	case AtMostOnce:
		p.NoLostProcessing = Guarantee{Unless: []Cause{ConsumerCrash, Rebalance, FailedCommit}}
		// No consumer can keep its place if the system forgets it.
		p.NoRepeatedProcessing = p.DurableOffsets.Or(p.NoDuplicates)
		return p.saying("Each message is processed at most once: a consumer that crashes or loses its partition may leave some unprocessed.")
	case AtLeastOnce:
		p.NoLostProcessing, p.NoRepeatedProcessing = Guarantee{}, Guarantee{Waived: true}
		return p.saying("Each message is processed at least once, and may be processed again.")
	default:
		p.NoLostProcessing = p.Atomicity
		p.NoRepeatedProcessing = p.DurableOffsets.Or(p.Atomicity)
		return p.saying("Each message is processed exactly once.")
	}
}

// Requirement is a guarantee that a user demands, whatever was promised.
type Requirement string

// The requirements.
const (
	RequireNoLoss       Requirement = "no-loss"
	RequireNoDuplicates Requirement = "no-duplicates"
	RequireOrder        Requirement = "order"
	// RequireFreshReads suits a run in which no deposed node stays alive to answer.
	RequireFreshReads Requirement = "fresh-reads"
)

// Require withdraws every excuse for breaking the required guarantees.
func (p Promise) Require(required ...Requirement) Promise {
	for _, r := range required {
		switch r {
		case RequireNoLoss:
			p.NoLoss, p.NoLostProcessing, p.Atomicity = Guarantee{}, Guarantee{}, Guarantee{}
			p = p.requiring("no message is lost")
		case RequireNoDuplicates:
			p.NoDuplicates, p.NoRepeatedProcessing = Guarantee{}, Guarantee{}
			p = p.requiring("no message is duplicated")
		case RequireOrder:
			p.Order = Guarantee{}
			p = p.requiring("no message is reordered")
		case RequireFreshReads:
			p.FreshReads = Guarantee{}
			p = p.requiring("no node answers with an outdated end offset or committed offset")
		}
	}
	return p
}

func (p Promise) requiring(what string) Promise {
	return p.saying("This run also requires that " + what + ", whatever happens.")
}

func (p Promise) saying(sentence string) Promise {
	p.Text = append(slices.Clip(p.Text), sentence)
	return p
}
