package reports

import (
	"fmt"
	"strconv"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// shardWords is empty for a run that one machine made.
func (r run) shardWords() string {
	switch m := r.Merge; {
	case r.Shard != nil:
		return fmt.Sprintf("only shard %d/%d", r.Shard.Index, r.Shard.Count)
	case m == nil:
		return ""
	case len(m.Shards) < m.Count:
		return fmt.Sprintf("only %d of %s", len(m.Shards), format.Counted(m.Count, "shard"))
	default:
		return "from " + format.Counted(m.Count, "shard")
	}
}

// ShardTable is empty unless the run is a merge.
func (r run) ShardTable() table {
	t := table{Head: []string{"Shard", "verdict", "acknowledged", "msg/s", "publish p99", "end to end p99", "lag p99", "cores"}}
	if r.Merge == nil {
		return t
	}
	// A latency of zero is one that has no sample.
	latency := func(us int64) string {
		if us == 0 {
			return absent
		}
		return format.Micros(us)
	}
	for _, s := range r.Merge.Shards {
		t.Rows = append(t.Rows, []string{
			strconv.Itoa(s.Index), statusOf(s.Verdict).Text, format.Count(s.Acked), format.Number(s.MessagesPerS),
			latency(s.PublishP99US), latency(s.EndToEndP99US), latency(s.LagP99US), strconv.Itoa(s.Machine.Cores),
		})
	}
	return t
}

// ShardNotes go under the ShardTable.
func (r run) ShardNotes() []string {
	if r.Merge == nil {
		return nil
	}
	apart := "It is not known whether the shards ran at the same time."
	if us := r.Merge.ApartUS; us != nil {
		apart = "The shards began at most " + format.Micros(*us) + " apart, as measured through the broker."
	}
	own := "cost, its consumers and its warm-up's percentiles"
	if r.Queue != nil {
		own = "cost, its tasks' waits, its times to redelivery and its warm-up's percentiles"
	}
	return []string{apart, "Each shard's own report, under shards/, has its " + own + "."}
}

func (t *terminal) shards(r run) {
	if r.Merge != nil {
		t.table(r.ShardTable(), r.ShardNotes()...)
	}
}
