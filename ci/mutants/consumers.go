package main

import "github.com/brokerlab/brokerlab/linearizability"

var consumerMutants = []mutant{
	{
		name: "fetch-limit-drops-records", source: "Jepsen's analysis of Bufstream 0.1.0",
		bug: "A fetch that is cut down to its size limit loses its first batch too.",
		edits: []edit{{
			file: "seglog/read.go",
			old:  "case q.AtLeastOne:",
			new:  "if end > firstEnd {\nbegin = firstEnd\n}\ncase q.AtLeastOne:",
		}},
		trial: trial{scenario: "hunt-lagging-consumer"}, anomaly: linearizability.Skipped,
	},
	{
		name: "watermarks-stale-after-restart", source: "Jepsen's analysis of Bufstream 0.1.0",
		bug: "Consumers get the high watermark and the last stable offset from a cache, which after a restart only the next write fills.",
		edits: []edit{{
			file: "partition/partition.go",
			old:  "highWatermark atomic.Int64",
			new:  "highWatermark, cachedWatermark atomic.Int64\nrecoveredEnd int64",
		}, {
			file: "partition/recover.go",
			old:  "p.log = log",
			new:  "p.log, p.recoveredEnd = log, log.EndOffset()",
		}, {
			file: "partition/append.go",
			old:  "p.highWatermark.Store(offset)",
			new:  "if offset > p.recoveredEnd {\np.cachedWatermark.Store(offset)\n}\np.highWatermark.Store(offset)",
		}, {
			file: "partition/read.go",
			old:  "max(start, p.highWatermark.Load())",
			new:  "max(start, p.cachedWatermark.Load())",
		}, {
			file: "partition/offsets.go",
			old:  "bounds.HighWatermark < r.epochStart",
			new:  "p.highWatermark.Load() < r.epochStart",
		}},
		trial: trial{conformance: "replication/a partition whose only replica is down has no leader, and comes back whole", nodes: 3},
	},
	{
		name: "fetch-passes-stable-offset", source: "KAFKA-9807",
		bug: "A read_committed fetch that starts right at the last stable offset is bounded only by the high watermark.",
		edits: []edit{{
			file: "partition/read.go",
			old:  "bounds.Limit(c.ReadCommitted); offset != limit",
			new:  "bounds.Limit(c.ReadCommitted && offset < bounds.LastStable); offset != limit",
		}},
		trial: trial{scenario: "hunt-aborts"}, anomaly: linearizability.PrecommittedRead,
	},
	{
		name: "long-poll-omits-aborted", source: "KAFKA-5376",
		bug: "A fetch that had to wait is answered without its list of aborted transactions.",
		edits: []edit{{
			file: "api/fetch.go",
			old:  "if p.read() || expired {",
			new:  "if p.read() || expired {\nfor i := range p.results {\np.results[i].Aborted = nil\n}",
		}},
		trial: trial{scenario: "hunt-aborts"}, anomaly: linearizability.AbortedRead,
	},
	{
		name: "compaction-forgets-aborts", source: "KAFKA-13727",
		bug: "A cleaner that stops short of the log's end drops the aborted transactions beyond that point too.",
		edits: []edit{{
			file: "seglog/compact.go",
			old:  "l.cleaning.cleanedTo, l.cleaning.waiting = p.dirtyTo, w",
			new:  "l.cleaning.cleanedTo, l.cleaning.waiting, l.aborted.newest = p.dirtyTo, w, nil",
		}},
		trial: trial{conformance: "isolation/aborted records stay hidden through compaction, on both sides of where it stops"},
	},
	{
		name: "offset-fetch-ignores-pending", source: "KIP-447",
		bug: "A partition's next owner is given the old offset while a transaction is committing a new one, and repeats its output.",
		edits: []edit{{
			file: "group/offsets.go",
			old:  "if requireStable && g.isPending(p) {",
			new:  "if false {",
		}},
		trial: trial{conformance: "transactions/a stable fetch is refused for just the partitions that have an offset pending"},
	},
	{
		name: "group-reload-keeps-stale-offsets", source: "KAFKA-5600",
		bug: "A coordinator that loads its log keeps the first offset that it meets for a partition, and not the last.",
		edits: []edit{{
			file: "group/offsets.go",
			old:  "if entry.ProducerID == coordinator.NoProducer {",
			new: `if _, met := g.offsets[p]; met && !entry.Live {
				return nil
			}
			if entry.ProducerID == coordinator.NoProducer {`,
		}},
		trial: trial{scenario: "hunt-coordinator-reload"}, anomaly: linearizability.OffsetRegression,
	},
}
