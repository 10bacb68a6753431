package scenario

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	minSegmentBytes = 1 << 20
	maxSegmentBytes = 1 << 30
	// segmentsPerLog keeps the newest segments, which cannot be trimmed, to a small part of the limit.
	segmentsPerLog = 8
	// recordOverheadBytes is more than a broker stores beside a message that is alone in its batch.
	recordOverheadBytes = 128
)

// A crash holds up its group for a whole session, so runs with crashes take the
// least that their broker is known to allow. Others take the Java client's.
const (
	usualSession, leastSession, leastLaunchedSession = 45 * time.Second, 6 * time.Second, time.Second
)

var guards = map[string]loadgen.Guard{"idempotent": loadgen.Idempotent, "deduplication": loadgen.Deduplication}

// workloadOf names every group and transactional id under the run's own prefix.
func workloadOf(s spec.Scenario, prefix string) (loadgen.Workload, error) {
	w := s.Workload
	load := loadgen.Workload{
		Topics: w.Topics, Partitions: w.Partitions, Producers: w.Producers, Subscriptions: w.Subscriptions, Consumers: w.Consumers,
		Rate: w.Rate, Warmup: w.Warmup, Duration: w.Duration, Drain: w.Drain, Conducted: len(s.Faults) > 0,
		SizeBytes: w.SizeBytes, Compressibility: w.Compressibility,
		Keys: w.Keys, RandomKeys: w.KeyOrder == "random", Seed: s.Seed, BufferBytes: w.BufferBytes,
		Delivery: history.Delivery(w.Delivery), Crashes: w.Crashes, Rebalances: w.Rebalances, Zombies: w.Zombies, Aborts: w.Aborts,
	}
	if setPattern(&load, s, prefix); w.HasGroups() {
		load.Groups = &loadgen.Groups{Prefix: prefix, Assignor: client.Assignor(w.Assignor), SessionTimeout: sessionOf(s), CommitInterval: w.CommitInterval}
	}
	if w.Pattern == spec.Pipeline {
		load.Pipeline = &loadgen.Pipeline{Accounts: w.Accounts, Guard: guards[w.Guard]}
	}
	if err := setShape(&load, w); err != nil || w.PayloadFile == "" {
		return load, err
	}
	var err error
	if load.Payload, err = os.ReadFile(w.PayloadFile); err != nil {
		return load, badinput.Mark(fmt.Errorf("reading the payload: %w", err))
	}
	return load, nil
}

func sessionOf(s spec.Scenario) time.Duration {
	switch w := s.Workload; {
	case w.SessionTimeout > 0:
		return w.SessionTimeout
	case w.Crashes == 0 && !slices.ContainsFunc(s.Faults, func(f chaos.Fault) bool { return f.Do == chaos.CrashConsumer }):
		return usualSession
	case s.Target.System != "":
		return leastLaunchedSession
	default:
		return leastSession
	}
}

// brokerSettingsOf keeps groups' offsets and transactions on as many nodes as
// the messages where a fault loses data, so that one node's loss excuses nothing.
func brokerSettingsOf(s spec.Scenario) map[string]string {
	t, replicas := s.Target, s.Workload.Replicas
	losesData := slices.ContainsFunc(s.Faults, func(f chaos.Fault) bool { return f.Do.Cause().LosesData() })
	if !losesData || t.System == "" || t.Protocol() != target.Kafka || t.Nodes < 3 || replicas == 1 || replicas == 2 {
		return t.Settings
	}
	settings := map[string]string{"min.insync.replicas": "2"}
	maps.Copy(settings, t.Settings)
	return settings
}

// clientSpecOf names every destination under the run's own prefix.
func clientSpecOf(s spec.Scenario, load loadgen.Workload, prefix string, roomBytes int64) client.Spec {
	w := s.Workload
	c := client.Spec{
		Existing: load.Shared, ExistingGroups: s.Guest.Group != "",
		Groups: load.GroupNames(), Transactions: load.Delivery == history.ExactlyOnce,
		Pattern: load.Pattern, Subscriptions: load.SubscriptionNames(), Queue: load.Queue, Durability: client.Durability(w.Durability),
		Partitions: w.Partitions, Replicas: w.Replicas,
		Settings: map[string]string{}, MaxMessageBytes: load.MaxMessageBytes(),
		Acks: client.Acks(w.Acks), Idempotence: w.Idempotence, Compression: client.Compression(w.Compression),
		Partitioner: client.Partitioner(w.Partitioner), Linger: w.Linger, BatchBytes: w.BatchBytes, FetchBytes: w.FetchBytes,
	}
	for i := range load.Destinations() {
		c.Destinations = append(c.Destinations, fmt.Sprintf("%s-%d", prefix, i))
	}
	copy(c.Destinations, s.Guest.Destinations)
	if bytes, needed := segmentBytesFor(s, load.Copies(), roomBytes); needed {
		c.Settings["segment.bytes"] = strconv.FormatInt(bytes, 10)
	}
	maps.Copy(c.Settings, w.TopicSettings)
	return c
}

// segmentBytesFor shrinks the segments of a run that may reach its data limit or
// fill the disk, since a broker frees its disk a whole segment at a time.
func segmentBytesFor(s spec.Scenario, copies int, roomBytes int64) (bytes int64, needed bool) {
	w, t := s.Workload, s.Target
	if t.URL != "" || t.Protocol() != target.Kafka || t.Settings["log.segment.bytes"] != "" || t.Settings["segment.bytes"] != "" {
		return 0, false
	}
	replicas := w.Replicas
	if replicas == 0 {
		replicas = min(3, max(1, t.Nodes))
	}
	written := math.Inf(1)
	if w.Rate > 0 && w.BacklogBytes == 0 {
		written = w.Rate * (w.Warmup + w.Duration).Seconds() * float64((w.SizeBytes+recordOverheadBytes)*replicas*copies)
	}
	limit := min(t.DataLimitBytes, roomBytes)
	topics, _ := w.Streams()
	bytes = limit / int64(segmentsPerLog*topics*w.Partitions*replicas)
	return max(min(bytes, maxSegmentBytes), minSegmentBytes, 2*int64(w.BatchBytes)), written > float64(limit/2)
}

// promiseOf adds to the system's promise what the consumers undertake, and what the user requires.
func promiseOf(s spec.Scenario, d client.Deployment) history.Promise {
	w, p := s.Workload, d.Promise
	if d.PromiseUnknown {
		p = withUnknown(p)
	}
	if w.OnQueues() && w.Delivery == spec.AtMostOnce {
		p = withAutomaticAcks(p)
	}
	switch {
	case s.HasApplication():
		p = withClaims(p, s.Application)
	case !w.OnQueues() && (!w.HasGroups() || w.Subscriptions == 0):
	case w.Pattern == spec.Pipeline && w.Guard != spec.NoGuard && w.Delivery == spec.AtLeastOnce:
		p = p.WithDelivery(history.ExactlyOnce)
	default:
		p = p.WithDelivery(history.Delivery(w.Delivery))
	}
	for _, r := range s.Require {
		p = p.Require(history.Requirement(r))
	}
	return p
}
