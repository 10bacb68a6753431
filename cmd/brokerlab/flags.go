package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/scenario"
)

const targetUsage = "a `system` to launch (reference, kafka, rabbitmq, redis, nats), a target file, or a URL (kafka://host:9092)"

// keyFlags each override one key of the scenario, which parses their values.
var keyFlags = []struct{ name, key, usage string }{
	{"target", "target", targetUsage},
	{"nodes", "target.nodes", "`number` of nodes to launch"},
	{"runtime", "target.runtime", "`how` to launch them: process or container"},
	{"image", "target.image", "container `image` to launch, in place of the system's own"},
	{"rate", "workload.rate", "`messages` a second, max, or search"},
	{"shape", "workload.shape", "`how` the load reaches that rate: constant, ramp, steps or bursts"},
	{"arrivals", "workload.arrivals", "`spacing` of the messages: even or poisson"},
	{"size", "workload.size", "`bytes` in a message, such as 1KiB, 100B..4KiB or '90% 100B + 10% 64KiB'"},
	{"replay", "workload.replay_file", "`file` whose lines are sent as the messages"},
	{"backlog", "workload.backlog", "`bytes` for which the consumers pause, and then catch up under load"},
	{"subscriptions", "workload.subscriptions", "`number` of subscriptions to each topic; 0 for producers only"},
	{"duration", "workload.duration", "`time` to measure, after the warm-up"},
	{"warmup", "workload.warmup", "`time` of load that is verified but not measured"},
	{"partitions", "workload.partitions", "`number` of partitions in each topic"},
	{"replicas", "workload.replicas", "`number` of copies of each partition"},
	{"acks", "workload.acks", "`level` of acknowledgement: 0, 1 or all"},
	{"pattern", "workload.pattern", "messaging `pattern`: log, queue, pubsub or pipeline"},
	{"durability", "workload.durability", "`level` that means the same on every system: none, disk or replicated"},
	{"delivery", "workload.delivery", "delivery `mode`: at-most-once, at-least-once or exactly-once"},
	{"compression", "workload.compression", "`codec`: none, gzip, snappy, lz4 or zstd"},
	{"require", "require", "`guarantees` to demand whatever was promised: no-loss,no-duplicates,order,fresh-reads"},
	{"seed", "seed", "`number` that chooses the payloads, keys, crashes and random faults, or random"},
	{"app", "application.command", "`command` of your own service, to test in place of the consumers"},
	{"instances", "application.instances", "`number` of its processes"},
	{"kills", "application.kills", "`number` of times that one of them is killed"},
	{"user", "target.user", "`name` to log in with; the password comes from BROKERLAB_PASSWORD"},
	{"mechanism", "target.mechanism", "Kafka's SASL `mechanism`: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"},
	{"ca-file", "target.ca_file", "`file` of the certificates to trust, which turns TLS on"},
	{"cert-file", "target.cert_file", "`file` of the client's own certificate"},
	{"key-file", "target.key_file", "`file` of its key"},
	{"client-properties", "target.properties", "a Kafka client's properties `file`, for its TLS, login and servers"},
	{"topic", "guest.destinations", "existing topics or queues to use, as `names` with commas between"},
	{"group", "guest.group", "the consumer group `id` to use"},
	{"prefix", "guest.prefix", "`text` that begins every name the run makes up"},
	{"max-rate", "ceiling.rate", "the most `messages` a second, whatever else is asked"},
	{"max-bytes", "ceiling.bytes", "the most `bytes` to send in all"},
}

type runFlags struct {
	driver, out       string
	set, expect       []string
	dryRun, noCeiling bool
	shard             shardFlags
}

// addTo adds the flags of every command that takes a scenario.
func (flags *runFlags) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	for _, k := range keyFlags {
		f.String(k.name, "", k.usage)
	}
	f.BoolVar(&flags.noCeiling, "no-ceiling", false, "allow flat-out load or a search on a URL, with no ceiling")
	f.StringArrayVar(&flags.set, "set", nil, "any scenario `key=value`, such as workload.keys=1000 (repeatable)")
	f.StringArrayVar(&flags.expect, "expect", nil, "a `threshold`, such as end_to_end_p99=50ms (repeatable)")
	f.StringVar(&flags.driver, "driver", "", "an OpenMessaging Benchmark driver `file`")
	f.StringVar(&flags.out, "out", "", "the run `folder` (default: a new one under ./brokerlab-runs)")
}

func sourceOf(cmd *cobra.Command, args []string, flags runFlags) (scenario.Source, error) {
	source := scenario.Source{Driver: flags.driver}
	if len(args) > 0 {
		source.Scenario = args[0]
	}
	for _, k := range keyFlags {
		if f := cmd.Flags().Lookup(k.name); f.Changed {
			source.Overrides = append(source.Overrides, scenario.Override{Flag: "--" + k.name, Key: k.key, Value: f.Value.String()})
		}
	}
	if flags.noCeiling {
		source.Overrides = append(source.Overrides, scenario.Override{Flag: "--no-ceiling", Key: "ceiling.waived", Value: "true"})
	}
	set, err := overridesOf("--set", "", flags.set)
	if err != nil {
		return source, err
	}
	expect, err := overridesOf("--expect", "expect.", flags.expect)
	source.Overrides = slices.Concat(source.Overrides, set, expect)
	return source, err
}

// overridesOf reads the values of a flag that takes key=value, and puts a prefix before each key.
func overridesOf(flag, prefix string, settings []string) (overrides []scenario.Override, err error) {
	for _, setting := range settings {
		key, value, err := splitSetting(flag, setting)
		if err != nil {
			return nil, err
		}
		overrides = append(overrides, scenario.Override{Flag: flag, Key: prefix + key, Value: value})
	}
	return overrides, nil
}

// splitSetting repeats only what can be a key, since the rest may be a secret.
func splitSetting(flag, setting string) (key, value string, err error) {
	key, value, found := strings.Cut(setting, "=")
	if !found {
		return "", "", fmt.Errorf("%s %s: expected key=value", flag, setting[:strings.IndexAny(setting+" ", ": ")])
	}
	return strings.TrimSpace(key), value, nil
}

// keyNamed lets the name of a flag, such as "size", stand for its scenario key.
func keyNamed(name string) string {
	for _, k := range keyFlags {
		if k.name == strings.TrimSpace(name) {
			return k.key
		}
	}
	return strings.TrimSpace(name)
}

// positive is a flag that is read as a scenario's values are. Zero is refused, since a plan takes it for its default.
type positive[T ~int64 | ~float64] struct {
	value *T
	text  string
	parse func(string) (T, error)
}

func (p *positive[T]) String() string { return p.text }
func (p *positive[T]) Type() string   { return "value" }

func (p *positive[T]) Set(text string) (err error) {
	if *p.value, err = p.parse(text); err == nil && *p.value <= 0 {
		return fmt.Errorf("%s is not above zero", text)
	}
	p.text = text
	return err
}
