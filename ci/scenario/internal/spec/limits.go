package spec

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// minMessageBytes is the header that carries a message's identity and checksum.
	minMessageBytes = 24
	// maxPartitions is over all topics.
	maxPartitions = 20_000
	// maxConsumers is over all subscriptions of a topic.
	maxConsumers        = 256
	minRate, maxRate    = 0.1, 100_000_000
	maxRun              = 7 * 24 * time.Hour
	maxSettingNameBytes = 200
	// maxMishaps bounds a run's crashes, and likewise its rebalances and its zombies.
	maxMishaps = 1000
	// maxAborts leaves most of the traffic to be measured.
	maxAborts = 0.4
	// autoReplicas is what "auto" gives on a cluster that is large enough.
	autoReplicas = 3
	// readBackAllowance is how long after the load messages must still be there.
	readBackAllowance = time.Hour
)

// checkTotals applies the limits that span two keys.
func (d *draft) checkTotals(s *Scenario) error {
	w := s.Workload
	topics, subscriptions := w.Streams()
	switch partitions, consumers := topics*w.Partitions, subscriptions*w.Consumers; {
	case partitions > maxPartitions:
		return d.last("workload.topics", "workload.partitions").errorf("%s topics of %s partitions make %s, above the limit of %s partitions in all",
			units.FormatCount(int64(topics)), units.FormatCount(int64(w.Partitions)), units.FormatCount(int64(partitions)), units.FormatCount(maxPartitions))
	case consumers > maxConsumers:
		return d.last("workload.subscriptions", "workload.consumers").errorf("%d subscriptions of %d consumers make %d, above the limit of %d consumers for a topic",
			subscriptions, w.Consumers, consumers, maxConsumers)
	case w.Warmup+w.Duration > maxRun:
		return d.last("workload.warmup", "workload.duration").errorf("warm-up and duration make %s, above the limit of 7 days",
			units.FormatDuration(w.Warmup+w.Duration))
	case w.Linger >= w.Drain:
		return d.last("workload.linger", "workload.drain").errorf("a linger of %s would hold the last messages for longer than the drain of %s waits; raise workload.drain",
			units.FormatDuration(w.Linger), units.FormatDuration(w.Drain))
	}
	return nil
}

// checkReplicas refuses topics that could not be created, or could take no write.
func (d *draft) checkReplicas(s *Scenario) error {
	const minInSyncKey = topicSettings + ".min.insync.replicas"
	minInSync, err := d.wholeSetting(minInSyncKey, 1)
	if err != nil {
		return err
	}
	replicas, nodes, launched := s.Workload.Replicas, s.Target.Nodes, s.Target.URL == ""
	if launched && replicas > nodes {
		fix := fmt.Sprintf("--replicas %d", nodes)
		if minInSync > int64(nodes) {
			fix += fmt.Sprintf(" --set %s=%d", minInSyncKey, nodes)
		}
		if replicas <= target.MaxNodes {
			fix = fmt.Sprintf("--nodes %d, or %s", replicas, fix)
		}
		return d.last("workload.replicas").errorf("%d replicas need as many nodes, but %s is launched with %d; pass %s",
			replicas, cmp.Or(s.Target.System, s.Target.File), nodes, fix)
	}
	if launched && replicas == 0 {
		replicas = min(autoReplicas, nodes)
	}
	if replicas > 0 && minInSync > int64(replicas) {
		return d.last(minInSyncKey).errorf("%d is above the number of replicas, %d; pass --set %s=%[2]d", minInSync, replicas, minInSyncKey)
	}
	return nil
}

// checkRetention refuses settings under which the broker would rightly delete
// messages that the check would then call lost.
func (d *draft) checkRetention(s *Scenario) error {
	const (
		harm     = "would delete messages before they are read back"
		bytesKey = topicSettings + ".retention.bytes"
		timeKey  = topicSettings + ".retention.ms"
	)
	if policy := d.last(topicSettings + ".cleanup.policy"); strings.Contains(strings.ToLower(policy.text), "compact") {
		return policy.errorf("compaction %s; use delete", harm)
	}
	bytes, err := d.wholeSetting(bytesKey, -1)
	if err != nil {
		return err
	}
	if bytes != -1 {
		return d.last(bytesKey).errorf("a size limit %s; use -1, and target.data_limit to cap a launched broker's data", harm)
	}
	ms, err := d.wholeSetting(timeKey, -1)
	if err != nil {
		return err
	}
	if needed := (s.Workload.Length() + readBackAllowance).Milliseconds(); ms != -1 && ms < needed {
		return d.last(timeKey).errorf("%d %s; use -1, or at least %d (the run plus an hour)", ms, harm, needed)
	}
	return nil
}

// wholeSetting reads a numeric setting as strictly as the broker will.
func (d *draft) wholeSetting(key string, fallback int64) (int64, error) {
	e := d.last(key)
	if e.key == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(e.text), 10, 64)
	if err != nil {
		return 0, e.errorf("%.60q goes to the broker as written, and must be a whole number in plain digits", e.text)
	}
	return n, nil
}
