package result

// Throttling is what a broker's quota did to the run's clients, from their first request to their last.
type Throttling struct {
	// Seconds is the time during which at least one was held back.
	Seconds float64 `json:"seconds"`
	// Replies counts those that asked for a pause.
	Replies int64 `json:"replies"`
}

// Ceiling is the bounds that the user set on the load. Rate or Bytes may be zero, for none.
type Ceiling struct {
	Rate float64 `json:"rate,omitempty"`
	// HeldS is how long the average producer waited for the bound on the rate.
	HeldS float64 `json:"held_s,omitempty"`
	Bytes int64   `json:"bytes,omitempty"`
	// SentBytes is counted only under a bound on bytes, and Exhausted means that this ended the load.
	SentBytes int64 `json:"sent_bytes,omitempty"`
	Exhausted bool  `json:"exhausted,omitempty"`
}
