package main

import "github.com/brokerlab/brokerlab/linearizability"

var producerMutants = []mutant{
	{
		name: "retry-is-out-of-order", source: "Redpanda 3039",
		bug: "A batch that is already in the log is refused as out of order, so its producer sends it again in a new epoch.",
		edits: []edit{{
			file: "producer/check.go",
			old:  "return w, true, nil",
			new:  "return Written{}, false, kerr.OutOfOrderSequenceNumber",
		}},
		trial: trial{scenario: "lost-ack-idempotent", flags: "--rate 300"}, anomaly: linearizability.Duplicate,
	},
	{
		name: "sequence-taken-before-append", source: "KAFKA-6683, adapted",
		bug: "A batch enters its producer's state although it is refused for want of replicas, so its retry is acknowledged and never written.",
		edits: []edit{{
			file: "seglog/log.go",
			old:  "// write adds whole batches",
			new: `func (l *Log) Note(b batch.Batch, nowMillis int64) {
				l.mu.Lock()
				defer l.mu.Unlock()
				b.Place(l.end.Load(), 0)
				l.producers.Record(b, nowMillis)
			}

			// write adds whole batches`,
		}, {
			file: "partition/append.go",
			old:  "case terms.AllInSync && !p.leader.Enough():",
			new:  "case terms.AllInSync && !p.leader.Enough():\np.log.Note(b, terms.NowMillis)",
		}},
		trial: trial{
			conformance: "replication/below the minimum of in-sync replicas acks=all is refused and acks=1 is hidden, until a replica returns with all it missed",
			nodes:       3,
		},
	},
	{
		name: "producer-deleted-with-segments", source: "KIP-360, KAFKA-7190",
		bug: "A producer is forgotten when its last batch leaves the log, so a retry of that batch is written again.",
		edits: []edit{{
			file: "producer/producer.go",
			old:  "// Description is what",
			new: `func (t *Table) Trim(start int64) {
				maps.DeleteFunc(t.sessions, func(_ int64, s *session) bool { return s.last < start && !s.inTransaction() })
			}

			// Description is what`,
		}, {
			file: "seglog/trim.go",
			old:  "l.epochs.trim(offset)",
			new:  "l.epochs.trim(offset)\nl.producers.Trim(offset)",
		}},
		trial: trial{conformance: "retention/an idempotent producer is remembered after retention has deleted its records"},
	},
	{
		name: "failed-write-reports-offset-zero", source: "Jepsen's analysis of Bufstream 0.1.0",
		bug: "The answer to a write that storage failed is left as zeros, which read as success at offset 0.",
		edits: []edit{{
			file: "api/produce.go",
			old:  "if errors.Is(err, kerr.NotLeaderForPartition) {",
			new: `if errors.Is(err, kerr.KafkaStorageError) {
				return wire.ProduceResult{TopicPartition: tp}
			}
			if errors.Is(err, kerr.NotLeaderForPartition) {`,
		}},
		trial: trial{scenario: "hunt-full-disk"}, anomaly: linearizability.InconsistentOffset,
	},
}
