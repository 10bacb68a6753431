package result

// Backlog is one that was built on purpose, and drained under load. With several
// subscriptions it is always the largest.
type Backlog struct {
	// Messages waited at ResumedS, when the consumers went on. Bytes is that many of the mean size.
	Messages int64   `json:"messages"`
	Bytes    int64   `json:"bytes"`
	ResumedS float64 `json:"resumed_s"`
	// Left waited DrainS later. Unless Drained, that was when the run gave up.
	Drained bool    `json:"drained"`
	Left    int64   `json:"left"`
	DrainS  float64 `json:"drain_s"`
	// DrainedPerS is how fast the backlog shrank. DeliveredPerS adds the messages that kept coming.
	DrainedPerS   float64 `json:"drained_per_s"`
	DeliveredPerS float64 `json:"delivered_per_s"`
	// These are of the messages that were due while the consumers paused, and while they caught up.
	PublishBuilding Spread `json:"publish_building_us"`
	PublishDraining Spread `json:"publish_draining_us"`
}

// OfferedRate is the mean rate of the measured phase's schedule. It is zero flat out.
func (r *Run) OfferedRate() float64 {
	if r.Load.Shape == "" {
		return r.Load.Rate
	}
	return r.Throughput.OfferedPerS
}
