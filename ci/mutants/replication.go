package main

import "github.com/brokerlab/brokerlab/linearizability"

// replicationMutants break the rules of the in-sync set, of elections and of truncation.
var replicationMutants = []mutant{
	{
		name: "truncate-to-watermark", source: "KIP-101",
		bug: "A replica that starts cuts its log back to the high watermark that it last saved.",
		edits: []edit{{
			file: "partition/watermarks.go",
			old:  "		if end != mark.End && s.cleanEpoch != 0 {",
			new: `		if err := p.log.Truncate(p.highWatermark.Load()); err != nil {
			return err
		}
		if end != mark.End && s.cleanEpoch != 0 {`,
		}},
		trial: trial{scenario: "hunt-crash-all"}, anomaly: linearizability.Lost,
	},
	{
		name: "reconcile-by-offset-alone", source: "KIP-279, KAFKA-6361",
		bug: "A follower truncates once, to the offset that the leader gives, even if the leader never had the epoch that it asked about.",
		edits: []edit{
			{file: "partition/feed.go", old: "f.sent.DivergedEpoch != at.LastEpoch || f.sent.DivergedEnd < at.End", new: "f.sent.DivergedEnd < at.End"},
			{file: "partition/follow.go", old: "_, ownEnd := p.log.EndOfEpoch(u.DivergedEpoch)", new: "ownEnd := p.log.EndOffset()"},
			// Kafka then had no check that epochs rise, which would stop the follower here.
			{file: "seglog/replicate.go", old: "case b.LeaderEpoch() < epoch || ", new: "case "},
		},
		trial: trial{scenario: "hunt-divergent-tails"}, anomaly: linearizability.InconsistentOffset,
	},
	{
		name: "fetch-ignores-leader-epoch", source: "KIP-320, KAFKA-7395",
		bug: "A consumer's fetch is served whatever leader epoch it names.",
		replaces: "the same for a follower's fetch, which let it miss a truncation. " +
			"Here each of its fetches also names the epoch of its last record, and is checked for divergence.",
		edits: []edit{{
			file: "partition/read.go",
			old:  "err := p.checkLeads(r, c.LeaderEpoch)",
			new:  "err := p.checkLeads(r, seglog.NoEpoch)",
		}},
		trial: trial{conformance: "replication/a new leader has every acknowledged write, and fences the old epoch and tells its end", nodes: 3},
	},
	{
		name: "join-before-epoch-start", source: "KAFKA-7128",
		bug:   "A follower joins the in-sync set once it has reached a new leader's high watermark, though the last leader committed more.",
		edits: []edit{{file: "isr/isr.go", old: "f.end < max(log.HighWatermark, l.epochStart)", new: "f.end < log.HighWatermark"}},
		trial: trial{scenario: "hunt-stale-watermark"}, anomaly: linearizability.Lost,
	},
	{
		name: "diverged-fetch-is-progress", source: "KAFKA-13141",
		bug: "A leader counts a follower's offsets as copied before it checks that they hold the same records.",
		edits: []edit{{
			file: "partition/feed.go",
			old:  "f.sent.Diverged {\n		return true",
			new:  "f.sent.Diverged {\n		p.leader.Fetched(f.follower, at.Start, at.End)\n		p.advanceHighWatermark()\n		return true",
		}},
		trial: trial{scenario: "hunt-divergent-tails"}, anomaly: linearizability.InconsistentOffset,
	},
	{
		name: "shrink-before-controller-agrees", source: "KIP-497",
		bug: "A leader stops waiting for a follower as soon as it has asked for its removal.",
		edits: []edit{
			{file: "isr/isr.go", old: "return l.inSync(f) ||", new: "return l.inSync(f) && (l.pending == nil || !slices.Contains(l.pending.Remove, f.life.ID)) ||"},
			{file: "partition/feed.go", old: "p.set.wantDecision()", new: "p.set.wantDecision(); p.advanceHighWatermark()"},
		},
		trial: trial{scenario: "hunt-isolated-leader"}, anomaly: linearizability.Lost,
	},
	{
		name: "join-with-stale-broker-epoch", source: "KIP-903",
		bug:   "The controller adds a follower to the in-sync set, though it has restarted since it caught up.",
		edits: []edit{{file: "controller/requests.go", old: "if !s.current(life) || !e.usable(life.ID)", new: "if !e.usable(life.ID)"}},
		trial: trial{scenario: "hunt-late-join"}, anomaly: linearizability.Lost,
	},
	{
		name: "elect-stale-replica", source: "Jepsen on Kafka, 2013",
		bug: "When a leader that acknowledged alone is gone, a replica that is behind is elected, whatever the topic's settings.",
		edits: []edit{
			{file: "controller/election.go", old: "	if len(e.Eligible) > 0 && !e.topic.UncleanElection {\n		return\n	}\n", new: ""},
		},
		trial: trial{scenario: "hunt-lone-leader"}, anomaly: linearizability.Lost,
	},
	{
		name: "trust-crashed-replica", source: "KIP-966",
		bug:   "The last in-sync replica may lead again after a crash, as if it still had everything.",
		edits: []edit{{file: "controller/brokers.go", old: "clean := s.current(Life{id, cleanEpoch})", new: "clean := true"}},
		trial: trial{scenario: "hunt-last-replica-standing"}, anomaly: linearizability.Lost,
	},
	{
		name: "commit-below-minimum", source: "KAFKA-15583",
		bug:   "The high watermark advances while the in-sync set is smaller than min.insync.replicas.",
		edits: []edit{{file: "isr/isr.go", old: "	if !l.Enough() {\n		return unknown\n	}\n", new: ""}},
		trial: trial{scenario: "hunt-last-replica-standing"}, anomaly: linearizability.Lost,
	},
	{
		name: "new-leader-reports-old-end", source: "KIP-207",
		bug: "A new leader answers offset lookups before its high watermark has caught up with its predecessor's.",
		edits: []edit{{
			file: "partition/offsets.go",
			old:  "if bounds.HighWatermark < r.epochStart && timestamp != Earliest {",
			new:  "if false {",
		}},
		trial: trial{scenario: "hunt-stale-watermark"}, anomaly: linearizability.EndRegression,
	},
}
