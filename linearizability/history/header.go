package history

import (
	"fmt"
	"math"
)

// Header is what a checker must know besides the events.
type Header struct {
	Topics []string `json:"topics"`
	// Subscriptions is the number of live views.
	Subscriptions int `json:"subscriptions"`
	// Views describes the live views, from View 1. Those left out have the zero ViewSpec.
	Views []ViewSpec `json:"views,omitempty"`
	// NoReadBack means that nothing is read again at the end, so the live views
	// together stand for the log.
	NoReadBack bool    `json:"no_read_back,omitempty"`
	Promise    Promise `json:"promise"`
}

// ViewSpec describes a subscription. Its zero value reads the committed
// messages of every topic directly, and records no processing.
type ViewSpec struct {
	Name    string  `json:"name,omitempty"`
	Sharing Sharing `json:"sharing,omitempty"`
	// Topics indexes the topics whose messages it is owed. Empty means all.
	Topics []int32 `json:"topics,omitempty"`
	// Uncommitted means that it may read from open and aborted transactions.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Processes means that it records the effect of each message, as Processed or Derived.
	Processes bool `json:"processes,omitempty"`
	// MarksRepeats means that its queue calls no delivery of a message the first but one.
	MarksRepeats bool `json:"marks_repeats,omitempty"`
}

// Application is the name of the view of a user's own program.
const Application = "the application"

// Spec describes a view. The read-back has the zero ViewSpec.
func (h *Header) Spec(v View) ViewSpec {
	if v == ReadBack || int(v) > len(h.Views) {
		return ViewSpec{}
	}
	return h.Views[v-1]
}

func (h *Header) validate() error {
	if n := h.Subscriptions; n < len(h.Views) || n > math.MaxUint16 {
		return fmt.Errorf("%d subscriptions, of which %d are described", n, len(h.Views))
	}
	return nil
}

// Sharing is how a subscription's consumers divide its messages.
type Sharing uint8

// The ways of sharing.
const (
	// Direct consumers are each told what to read.
	Direct Sharing = iota
	// Group consumers are assigned partitions, and resume from committed offsets.
	Group
	// Queue consumers settle each message, and get it again until they do.
	Queue
	// Service consumers are out of sight: only their processing is recorded.
	Service
)

var sharingNames = []string{Direct: "direct", Group: "group", Queue: "queue", Service: "service"}

func (s Sharing) String() string { return nameOf(sharingNames, "sharing", s) }

// MarshalText returns the name of the way of sharing.
func (s Sharing) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the name of a way of sharing.
func (s *Sharing) UnmarshalText(name []byte) error {
	return parseName(sharingNames, "sharing", string(name), s)
}
