package result

// Skew is how the writes that were due in the measured phase fell on the partitions.
type Skew struct {
	// Partitions has the first of them, by topic and then by number, and Omitted counts the rest.
	Partitions []PartitionLoad `json:"partitions"`
	Omitted    int             `json:"partitions_omitted,omitempty"`
}

// PartitionLoad is what one partition took, even in a transaction that was later aborted.
type PartitionLoad struct {
	Topic     int   `json:"topic"`
	Partition int   `json:"partition"`
	Writes    int64 `json:"writes"`
	// MeanUS and MaxUS run from the scheduled send to the partition's answer. Without writes they mean nothing.
	MeanUS int64 `json:"mean_us"`
	MaxUS  int64 `json:"max_us"`
}
