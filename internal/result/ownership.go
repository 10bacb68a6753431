package result

// Ownership says which consumer had which partition.
type Ownership struct {
	// Partitions is a sample where a run has many. PartitionsOmitted counts the
	// rest, once for each subscription.
	Partitions        []OwnedPartition `json:"partitions"`
	PartitionsOmitted int              `json:"partitions_omitted,omitempty"`
	// CutAtS is when there were too many tenures to keep more, or zero.
	CutAtS float64 `json:"cut_at_s,omitempty"`
	// Rebalances cover every partition, and are in order of time. Where there are
	// many, they are those with the longest pauses.
	Rebalances        []Rebalance `json:"rebalances,omitempty"`
	RebalancesOmitted int         `json:"rebalances_omitted,omitempty"`
}

// OwnedPartition is one partition in one subscription. Between tenures it had no owner.
type OwnedPartition struct {
	Subscription int      `json:"subscription"`
	Topic        int      `json:"topic"`
	Partition    int      `json:"partition"`
	Tenures      []Tenure `json:"tenures,omitempty"`
}

// Tenure is the time for which a consumer had a partition.
type Tenure struct {
	Consumer int     `json:"consumer"`
	StartS   float64 `json:"start_s"`
	EndS     float64 `json:"end_s"`
}

// Rebalance runs from when a partition of a group lost its owner until all had one again.
type Rebalance struct {
	Subscription int     `json:"subscription"`
	StartS       float64 `json:"start_s"`
	EndS         float64 `json:"end_s"`
	// PauseUS is the longest that any one partition had no owner.
	PauseUS int64 `json:"pause_us"`
	// Paused counts the partitions that lost their owner, and Moved those that ended with another.
	Paused int `json:"paused"`
	Moved  int `json:"moved"`
	// Open means that the run ended first.
	Open bool `json:"open,omitempty"`
}
