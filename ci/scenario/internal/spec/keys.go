package spec

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// The sections whose keys the broker names.
const (
	targetSettings = "target.settings"
	topicSettings  = "workload.topic_settings"
)

// key is one key of the scenario format.
type key struct {
	name string
	// fallback is the default as a user would write it. Without one, the field
	// stays zero or is derived from other keys.
	fallback string
	codec
}

// keysOf is the scenario format: every key, bound to its field of s, in the
// order in which it is written. A new key is one more line here.
func keysOf(s *Scenario) []key {
	t, w := &s.Target, &s.Workload
	keys := []key{
		{"version", "", version()},
		{"name", "", text(&s.Name)},
		{"seed", "1", seed(&s.Seed, &s.SeedDrawn)},

		{"target.system", "reference", targetPart(&t.System)},
		{"target.url", "", targetPart(&t.URL)},
		{"target.file", "", targetPart(&t.File)},
		{"target.nodes", "1", launchOnly(t, count(&t.Nodes, 1, target.MaxNodes))},
		{"target.runtime", "", unlessZero(&t.Runtime, choice(&t.Runtime, testbed.ProcessRuntime, testbed.ContainerRuntime))},
		{"target.image", "", unlessZero(&t.Image, text(&t.Image))},
		{"target.binary", "", unlessZero(&t.Binary, text(&t.Binary))},
		{"target.data_limit", "10GiB", launchOnly(t, size(&t.DataLimitBytes, 64*units.MiB, maxDataBytes))},
		{targetSettings, "", launchOnly(t, settings(&t.Settings))},
	}
	keys = slices.Concat(keys, loginKeys(t), guestKeys(&s.Guest, &s.Ceiling), applicationKeys(s), []key{
		{"workload.pattern", Log, choice(&w.Pattern, Log, Queue, PubSub, Pipeline)},
		{"workload.delivery", AtLeastOnce, choice(&w.Delivery, AtMostOnce, AtLeastOnce, ExactlyOnce)},
		{"workload.durability", "default", orDefault(&w.Durability, durabilities...)},
		{"workload.guard", NoGuard, onlyIf(w.isPipeline, choice(&w.Guard, NoGuard, "idempotent", "deduplication", Transactions))},
		{"workload.accounts", "100", onlyIf(w.isPipeline, count(&w.Accounts, 2, 1_000_000))},
		{"workload.topics", "1", count(&w.Topics, 1, 10_000)},
		{"workload.partitions", "6", count(&w.Partitions, 1, maxPartitions)},
		{"workload.replicas", "auto", zeroAs("auto", &w.Replicas, count(&w.Replicas, 1, 32_767))},
		{"workload.producers", "1", count(&w.Producers, 1, 256)},
		{"workload.subscriptions", "1", count(&w.Subscriptions, 0, maxConsumers)},
		{"workload.consumers", "1", count(&w.Consumers, 1, maxConsumers)},
		{"workload.assignment", Group, onlyIf(w.takesAssignment, choice(&w.Assignment, Group, Fixed, Queue))},
		{"workload.assignor", "range", onlyIf(w.HasGroups, choice(&w.Assignor, "range", "round-robin", "sticky", "cooperative-sticky"))},
		{"workload.session_timeout", "auto", onlyIf(w.HasGroups, zeroAs("auto", &w.SessionTimeout, duration(&w.SessionTimeout, 100*time.Millisecond, 30*time.Minute)))},
		{"workload.commit_interval", "100ms", onlyIf(w.HasGroups, duration(&w.CommitInterval, time.Millisecond, 5*time.Second))},
		{"workload.crashes", "0", onlyIf(w.hasWorkers, count(&w.Crashes, 0, maxMishaps))},
		{"workload.rebalances", "0", onlyIf(w.hasWorkers, count(&w.Rebalances, 0, maxMishaps))},
		{"workload.zombies", "0", onlyIf(w.isTransactional, count(&w.Zombies, 0, maxMishaps))},
		{"workload.aborts", "0", onlyIf(w.isTransactional, bounded(&w.Aborts, units.ParseShare, units.FormatNumber, 0, maxAborts))},
	})
	keys = append(keys, queueKeys(w)...)
	keys = append(keys, key{"workload.rate", "20000", orSearch(&w.Search, zeroAs("max", &w.Rate, rate(&w.Rate)))})
	keys = slices.Concat(keys, paceKeys(&w.Pace), backlogKeys(w), []key{
		{"workload.warmup", "2s", duration(&w.Warmup, 0, maxRun)},
		{"workload.duration", "10s", duration(&w.Duration, time.Millisecond, maxRun)},
		{"workload.drain", "30s", duration(&w.Drain, time.Millisecond, maxRun)},
		{"workload.max_lag", "50ms", duration(&w.MaxLag, time.Microsecond, maxRun)},
	}, messageKeys(w), []key{
		{"workload.acks", "all", synonym("-1", "all", choice(&w.Acks, "0", "1", "all"))},
		{"workload.idempotence", "", boolean(&w.Idempotence)},
		{"workload.compression", "none", onlyIf(t.isKafka, choice(&w.Compression, "none", "gzip", "snappy", "lz4", "zstd"))},
		{"workload.partitioner", "sticky", choice(&w.Partitioner, "sticky", "round-robin")},
		{"workload.linger", "1ms", onlyIf(t.isKafka, duration(&w.Linger, 0, time.Minute))},
		{"workload.batch_size", "1000000", onlyIf(t.isKafka, size(&w.BatchBytes, 0, 100*units.MiB))},
		{"workload.buffer_size", "32MiB", size(&w.BufferBytes, 1, 16*units.GiB)},
		{"workload.fetch_size", "1MiB", onlyIf(t.isKafka, size(&w.FetchBytes, 1, units.GiB))},
		{topicSettings, "", settings(&w.TopicSettings)},

		{"faults", "", schedule(&s.Faults)},
		// The schedule that it deals is written in its place, so that a run can be replayed.
		{"random_faults", "", onlyIf(func() bool { return false }, list(&s.RandomFaults, chaos.Actions()))},
		{"require", "", list(&s.Require, []Requirement{NoLoss, NoDuplicates, Order, FreshReads})},
	})
	return slices.Concat(keys, outcomeKeys(&s.Outcome), expectationKeys(&s.Expect))
}

// keyNames holds the dotted name of every key.
var keyNames = func() (names []string) {
	for _, k := range keysOf(&Scenario{}) {
		names = append(names, k.name)
	}
	return names
}()

func isSettings(key string) bool {
	return key == targetSettings || key == topicSettings || key == applicationEnv
}

// isSection reports whether the key holds other keys.
func isSection(key string) bool { return isSettings(key) || len(namesUnder(key+".")) > 0 }

// namesUnder lists the names that can follow a prefix, which is empty or ends in a dot.
func namesUnder(prefix string) []string {
	var names []string
	for _, dotted := range keyNames {
		rest, ok := strings.CutPrefix(dotted, prefix)
		if name, _, _ := strings.Cut(rest, "."); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// canonicalKey returns the proper spelling of a dotted key. The name of a
// broker's setting is not ours to know, and stays as written.
func canonicalKey(written string) (string, error) {
	prefix, rest := "", written
	for {
		word, after, more := strings.Cut(rest, ".")
		name, ok := yamlfile.Match(word, namesUnder(prefix))
		key := prefix + name
		switch {
		case !ok || more && !isSection(key):
			return "", fmt.Errorf("unknown key %.60q; %s", prefix+rest, suggestKey(prefix, rest))
		case !more:
			return key, nil
		case isSettings(key) && (after == "" || len(after) > maxSettingNameBytes):
			return "", fmt.Errorf("%s: the name of a setting takes 1 to %d bytes", key, maxSettingNameBytes)
		case isSettings(key):
			return key + "." + after, nil
		}
		prefix, rest = key+".", after
	}
}

// suggestKey allows for a key in the wrong section as well as for a typo.
func suggestKey(prefix, written string) string {
	for _, section := range []string{"", "target.", "workload.", "expect.", "application.", "guest."} {
		if name, ok := yamlfile.Match(written, namesUnder(section)); ok {
			if section == "" {
				return name + " belongs at the top level"
			}
			return "did you mean " + section + name + "?"
		}
	}
	word, _, dotted := strings.Cut(written, ".")
	if field, ok := yamlfile.Match(word, workloadFieldNames()); ok && workloadKeyOf(field) != "" {
		return "did you mean " + workloadKeyOf(field) + "?"
	}
	if _, near := yamlfile.Nearest(word, namesUnder(prefix)); dotted && !near && prefix != "expect." {
		return "a broker's own setting goes under " + topicSettings + " or " + targetSettings
	}
	if nearest, ok := yamlfile.Nearest(written, namesUnder(prefix)); ok {
		return "did you mean " + nearest + "?"
	}
	return yamlfile.Suggest(word, namesUnder(prefix))
}
