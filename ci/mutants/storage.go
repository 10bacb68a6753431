package main

import "github.com/brokerlab/brokerlab/linearizability"

// storageMutants trust a disk more than they should.
var storageMutants = []mutant{
	{
		name: "directory-not-synced", source: "KAFKA-3968",
		bug:   "A sync covers a new segment's data, and not its name.",
		edits: []edit{{file: "seglog/log.go", old: "	l.dirUnsynced = true\n", new: ""}},
		trial: trial{scenario: "hunt-synced-power-cut"}, anomaly: linearizability.Lost,
	},
	{
		name: "append-after-failed-write", source: "KAFKA-10778",
		bug: "A log stays in service after a failed write, and goes on behind the bytes that were not written.",
		edits: []edit{{
			file: "seglog/log.go",
			old:  "		return l.failLocked(err)\n	}\n	if active.writtenMillis",
			new:  "		active.size += int64(len(batches))\n		return err\n	}\n	if active.writtenMillis",
		}},
		trial: trial{scenario: "hunt-failed-write"}, anomaly: linearizability.Lost,
	},
	{
		name: "quorum-acks-before-sync", source: "KAFKA-10533; Jepsen on NATS 2.12.1",
		bug:   "A member of the metadata quorum acknowledges entries and votes that it has not synced.",
		edits: []edit{{file: "quorum/store.go", old: "	if err == nil && ready.MustSync {\n		err = s.file.Sync()\n	}\n", new: ""}},
		trial: trial{scenario: "hunt-forgotten-shrink"}, anomaly: linearizability.Lost,
	},
	{
		name: "damaged-replica-leads", source: "Jepsen on NATS 2.12.1",
		bug:   "A replica that stopped cleanly may lead, though its log has since been damaged.",
		edits: []edit{{file: "partition/watermarks.go", old: "			s.cleanEpoch = 0\n", new: ""}},
		trial: trial{scenario: "hunt-damaged-replica"}, anomaly: linearizability.Lost,
	},
}
