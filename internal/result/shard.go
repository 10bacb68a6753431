package result

import "time"

// Shard says which share of a workload a run was. The rest of its Run is of that share alone.
type Shard struct {
	RunID string `json:"run_id"`
	// Index counts from 0.
	Index int `json:"index"`
	Count int `json:"count"`
	// StartAt is as it was asked for, and says nothing of any clock.
	StartAt time.Time `json:"start_at"`
	// WholeTopics means that the topics were dealt out, and not each one's partitions.
	WholeTopics bool `json:"whole_topics"`
	// PayloadSum is the SHA-256 of the file that the messages came from, if any.
	PayloadSum string `json:"payload_sha256,omitempty"`
	// NextLaterUS is the most by which the next shard, or after the last the first,
	// began its load later than this one. It may be negative, and is nil if that shard was never heard.
	NextLaterUS *int64 `json:"next_later_us"`
}

// Merge says which shards a run was joined from.
type Merge struct {
	RunID string `json:"run_id"`
	Count int    `json:"count"`
	// ApartUS is the most by which any two began apart. It is nil if that is not known.
	ApartUS *int64 `json:"apart_us"`
	// Shards leaves out those that are missing.
	Shards []MergedShard `json:"shards"`
}

// MergedShard is enough of one shard to see whether it stands out.
type MergedShard struct {
	Index         int     `json:"index"`
	Verdict       Verdict `json:"verdict"`
	Acked         int64   `json:"acked"`
	MessagesPerS  float64 `json:"messages_per_s"`
	PublishP99US  int64   `json:"publish_p99_us"`
	EndToEndP99US int64   `json:"end_to_end_p99_us"`
	LagP99US      int64   `json:"generator_lag_p99_us"`
	Machine       Machine `json:"machine"`
}
