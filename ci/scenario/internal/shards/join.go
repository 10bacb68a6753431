package shards

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/pulse"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
)

const maxExamples = 6

// Join adds up the shards' results, all but their latencies and timelines. It names each
// field that it takes, so that one shard's figure can never stand for the whole.
// The verdict is the worst of theirs.
func Join(folders []Folder) *result.Run {
	first := folders[0]
	r := &result.Run{
		Name: first.Name, Verdict: result.Pass, Promise: first.Promise, Target: first.Target, EndToEndUntil: first.EndToEndUntil,
		Started: first.Shard.StartAt, WarmupS: first.WarmupS, DurationS: first.DurationS,
		Load: joinLoads(folders), Settings: first.Settings, Versions: first.Versions, Skew: joinSkews(folders),
		Merge:    &result.Merge{RunID: first.Shard.RunID, Count: first.Shard.Count, ApartUS: apart(folders)},
		Reasons:  attribute(folders, func(f Folder) []string { return f.Reasons }),
		Warnings: attribute(folders, func(f Folder) []string { return f.Warnings }),
	}
	for _, f := range folders {
		if r.Verdict != result.Fail && f.Verdict != result.Pass {
			r.Verdict = f.Verdict
		}
		r.WarmupS, r.DurationS = min(r.WarmupS, f.WarmupS), min(r.DurationS, f.DurationS)
		r.Settings = slices.DeleteFunc(slices.Clone(r.Settings), func(s result.Setting) bool { return !slices.Contains(f.Settings, s) })
		addCounts(r, f.Run)
		addRestraints(r, f.Run)
		r.Merge.Shards = append(r.Merge.Shards, result.MergedShard{
			Index: f.Shard.Index, Verdict: f.Verdict, Acked: f.Messages.Acked, MessagesPerS: f.Throughput.MessagesPerS, Machine: f.Machine,
			PublishP99US: f.Latency.Publish.P99, EndToEndP99US: f.Latency.EndToEnd.P99, LagP99US: f.Latency.GeneratorLag.P99,
		})
	}
	for _, kind := range linearizability.Anomalies() {
		if a, checked := joinAnomaly(folders, string(kind)); checked {
			r.Anomalies = append(r.Anomalies, a)
		}
	}
	return r
}

// addRestraints keeps what held any shard back, since that decides what a missed threshold means.
func addRestraints(r, shard *result.Run) {
	r.PromiseUnknown = r.PromiseUnknown || shard.PromiseUnknown
	if t := shard.Throttling; t != nil {
		sum := *cmp.Or(r.Throttling, new(result.Throttling))
		r.Throttling = &result.Throttling{Seconds: max(sum.Seconds, t.Seconds), Replies: sum.Replies + t.Replies}
	}
	if c := shard.Ceiling; c != nil {
		sum := *cmp.Or(r.Ceiling, new(result.Ceiling))
		r.Ceiling = &result.Ceiling{
			Rate: sum.Rate + c.Rate, HeldS: max(sum.HeldS, c.HeldS),
			Bytes: sum.Bytes + c.Bytes, SentBytes: sum.SentBytes + c.SentBytes, Exhausted: sum.Exhausted || c.Exhausted,
		}
	}
}

// joinLoads describes what the shards that are here asked of the broker.
func joinLoads(folders []Folder) result.Workload {
	w, wholeTopics := folders[0].Load, folders[0].Shard.WholeTopics
	for _, f := range folders[1:] {
		if w.Rate += f.Load.Rate; wholeTopics {
			w.Topics += f.Load.Topics
		} else {
			w.Partitions, w.Producers = w.Partitions+f.Load.Partitions, w.Producers+f.Load.Producers
		}
		if w.NoReadBack || !wholeTopics && w.Subscriptions > 0 {
			w.Consumers += f.Load.Consumers
		}
	}
	return w
}

func apart(folders []Folder) *int64 {
	var nextLater []time.Duration
	for _, f := range folders {
		if us := f.Shard.NextLaterUS; us != nil {
			nextLater = append(nextLater, time.Duration(*us)*time.Microsecond)
		}
	}
	if len(nextLater) < folders[0].Shard.Count {
		return nil
	}
	return new(pulse.Apart(nextLater).Microseconds())
}

// attribute names the shard behind each sentence, and gives once what all of them say.
func attribute(folders []Folder, of func(Folder) []string) (sentences []string) {
	for i, f := range folders {
		for _, sentence := range of(f) {
			if len(folders) < max(2, f.Shard.Count) || slices.ContainsFunc(folders, func(other Folder) bool { return !slices.Contains(of(other), sentence) }) {
				sentences = append(sentences, f.says(sentence))
			} else if i == 0 {
				sentences = append(sentences, "Every shard: "+sentence)
			}
		}
	}
	return sentences
}

func (f Folder) says(sentence string) string {
	return fmt.Sprintf("Shard %d: %s", f.Shard.Index, sentence)
}

func joinAnomaly(folders []Folder, kind string) (sum result.Anomaly, checked bool) {
	var parts []result.Anomaly
	for _, f := range folders {
		if i := slices.IndexFunc(f.Anomalies, func(a result.Anomaly) bool { return a.Kind == kind }); i >= 0 {
			a := f.Anomalies[i]
			a.Examples, a.Faults = slices.Clone(a.Examples), slices.Clone(a.Faults)
			for n := range a.Examples {
				a.Examples[n].Text = f.says(a.Examples[n].Text)
			}
			for n := range a.Faults {
				a.Faults[n] = f.says(a.Faults[n])
			}
			parts = append(parts, a)
		}
	}
	if len(parts) == 0 {
		return sum, false
	}
	// The gravest leads, so that one shard's excuse never covers for another.
	gravity := func(a result.Anomaly) (n int) {
		if a.Count > 0 {
			n += 2
		}
		if !a.Allowed {
			n++
		}
		return n
	}
	slices.SortStableFunc(parts, func(a, b result.Anomaly) int { return gravity(b) - gravity(a) })
	sum = parts[0]
	for _, a := range parts[1:] {
		sum.Count += a.Count
		// One example each shows more than many of one shard.
		if len(a.Examples) > 0 && len(sum.Examples) < maxExamples {
			sum.Examples = append(sum.Examples, a.Examples[0])
		}
	}
	return sum, true
}

// joinSkews numbers the partitions as one process would have.
func joinSkews(folders []Folder) *result.Skew {
	sum, most := new(result.Skew), 0
	for _, f := range folders {
		if f.Skew == nil {
			return nil
		}
		for _, p := range f.Skew.Partitions {
			dealt := &p.Partition
			if f.Shard.WholeTopics {
				dealt = &p.Topic
			}
			*dealt = *dealt*f.Shard.Count + f.Shard.Index
			sum.Partitions = append(sum.Partitions, p)
		}
		if sum.Omitted += f.Skew.Omitted; f.Skew.Omitted > 0 {
			most = len(f.Skew.Partitions)
		}
	}
	slices.SortFunc(sum.Partitions, func(a, b result.PartitionLoad) int { return cmp.Or(a.Topic-b.Topic, a.Partition-b.Partition) })
	// Beyond what one shard kept, the list would have holes.
	if most > 0 {
		sum.Partitions, sum.Omitted = sum.Partitions[:most], sum.Omitted+len(sum.Partitions)-most
	}
	return sum
}
