package history

import (
	"fmt"
	"slices"
)

// Promise is what a configuration guarantees. Its zero value guarantees everything.
type Promise struct {
	NoLoss       Guarantee `json:"no_loss"`
	NoDuplicates Guarantee `json:"no_duplicates"`
	Order        Guarantee `json:"order"`
	// Text is the promise in plain words, a sentence an element.
	Text []string `json:"text,omitempty"`
}

// Guarantee is one part of a promise. Its zero value holds whatever happens.
type Guarantee struct {
	// Waived means that it was never promised.
	Waived bool `json:"waived,omitempty"`
	// Unless lists the faults that excuse a breach, in a run where one happened.
	Unless []Cause `json:"unless,omitempty"`
}

// Cause is a class of fault that a weak setting does not withstand.
type Cause uint8

// The causes.
const (
	// Resend means that a client may have sent a request again.
	Resend Cause = iota + 1
	// Failover means that a partition changed its leader.
	Failover
	// PowerCut means that writes which were not yet synced were discarded.
	PowerCut
)

var causeNames = []string{Resend: "resend", Failover: "failover", PowerCut: "power cut"}

func (c Cause) String() string {
	if c == 0 || int(c) >= len(causeNames) {
		return fmt.Sprintf("cause %d", uint8(c))
	}
	return causeNames[c]
}

// MarshalText returns the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a cause's name.
func (c *Cause) UnmarshalText(name []byte) error {
	i := slices.Index(causeNames, string(name))
	if i < 1 {
		return fmt.Errorf("unknown cause %q", name)
	}
	*c = Cause(i)
	return nil
}
