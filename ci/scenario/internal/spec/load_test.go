package spec

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/shape"
)

func TestDefaults(t *testing.T) {
	t.Chdir(t.TempDir())
	want := Scenario{
		Name: "s", Seed: 1, Target: Target{System: "reference", Nodes: 1, DataLimitBytes: 10 << 30},
		Workload: Workload{
			Pattern: "log", Delivery: "at-least-once", Topics: 1, Partitions: 6, Producers: 1, Subscriptions: 1, Consumers: 1,
			Assignment: "group", Assignor: "range", CommitInterval: 100 * time.Millisecond,
			Rate: 20000, Warmup: 2 * time.Second, Duration: 10 * time.Second, Drain: 30 * time.Second, MaxLag: 50 * time.Millisecond,
			SizeBytes: 1024, MaxSizeBytes: 1024, Pace: shape.Pace{Shape: shape.Constant, Arrivals: shape.Even},
			KeyOrder: "round-robin", Acks: "all", Idempotence: true, Compression: "none", Partitioner: "sticky",
			Linger: time.Millisecond, BatchBytes: 1_000_000, BufferBytes: 32 << 20, FetchBytes: 1 << 20,
		},
	}
	checkEqual(t, input{scenario: "version: 1"}.mustLoad(t), want)
	want.Name = "steady"
	checkEqual(t, input{}.mustLoad(t), want)
}

func TestBuiltinsLoadByNameAndAsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	files, err := builtinFiles.ReadDir("builtin")
	if err != nil || len(files) != len(Builtins()) {
		t.Fatalf("%d files for %d built-ins: %v", len(files), len(Builtins()), err)
	}
	for _, builtin := range Builtins() {
		byName, _, err := Load(Source{Scenario: builtin.Name})
		if err != nil || byName.Name != builtin.Name || builtin.Summary == "" {
			t.Errorf("%s: name %q, summary %q, %v", builtin.Name, byName.Name, builtin.Summary, err)
		}
		text := strings.Replace(string(builtin.Text), "seed: random", fmt.Sprint("seed: ", byName.Seed), 1)
		byName.SeedDrawn = false
		checkEqual(t, input{scenario: text}.mustLoad(t), byName)
	}
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	t.Chdir(t.TempDir())
	clean := input{scenario: `
target: kafka://a:9092,b:9092
workload: {rate: 10000, size: 1024, duration: 90s, acks: all, key_order: round-robin, topic_settings: {flush.messages: 1}}
require: [no-loss, order]
expect: {end_to_end_p99: 50ms}
`}.mustLoad(t)
	checkEqual(t, clean.Expect, []Expectation{{Name: "end_to_end_p99", AtMost: 50 * time.Millisecond}})
	checkEqual(t, input{scenario: "\ufeff" + strings.ReplaceAll(`
Target: {URL: "Kafka://a, b:9092/"}
WORKLOAD:
  Rate: "10k"
  size: 1 KiB
  duration: 1m30s
  acks: -1
  keyOrder: ROUND_ROBIN
  topic-settings:
    Flush: {messages: "1"}
faults:
require: No-Loss, order
expect.end_to_end_p99: 0.05 s
`, "\n", "\r\n")}.mustLoad(t), clean)
}

func TestFlagsReplaceValuesBeforeTheyAreJudged(t *testing.T) {
	t.Chdir(t.TempDir())
	s := input{
		scenario: "workload: {topics: 1000000, rate: 0}\nrequire: [order]",
		set:      "workload.topics=2 workload.rate=max require=no-loss target.settings.fetch.path=portable",
	}.mustLoad(t)
	checkEqual(t, []float64{float64(s.Workload.Topics), s.Workload.Rate}, []float64{2, 0})
	checkEqual(t, s.Require, []Requirement{NoLoss})
	checkEqual(t, s.Target.Settings, map[string]string{"fetch.path": "portable"})
}

func TestDerivedDefaults(t *testing.T) {
	t.Chdir(t.TempDir())
	checkEqual(t, input{set: "workload.acks=1"}.mustLoad(t).Workload.Idempotence, false)
	large := input{set: "workload.size=64MiB"}.mustLoad(t).Workload
	checkEqual(t, []int{large.BatchBytes, large.BufferBytes}, []int{64<<20 + 1024, 4 * (64<<20 + 1024)})
	checkEqual(t, input{set: "workload.batch_size=0"}.mustLoad(t, "raised from 0B to 2KiB").Workload.BatchBytes, 2048)
}

func TestTargets(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	file := writeFile(t, filepath.Join(dir, "sub", "mine.yaml"), "name: mine\nnodes: 3\ncommand: [mine, '${port}']")
	const launched = "target: {system: kafka, nodes: 3, data_limit: 1GiB, settings: {a: b}}"
	checkEqual(t, input{scenario: launched}.mustLoad(t).Target,
		Target{System: "kafka", Nodes: 3, DataLimitBytes: 1 << 30, Settings: map[string]string{"a": "b"}})
	checkEqual(t, input{scenario: launched, set: "target=kafka://[::1],h:1 workload.replicas=5"}.mustLoad(t).Target,
		Target{URL: "kafka://[::1]:9092,h:1"})
	checkEqual(t, input{scenario: "target: kafka://h", set: "target=sub/mine.yaml"}.mustLoad(t).Target,
		Target{File: file, Nodes: 3, DataLimitBytes: 10 << 30})
	checkEqual(t, input{set: "target=sub/mine.yaml target.nodes=1"}.mustLoad(t).Target.Nodes, 1)

	s, _, err := Load(Source{Scenario: writeFile(t, "sub/тест 1.yaml", "target: {file: mine.yaml}")})
	if err != nil || s.Target.File != file || s.Name != "тест 1" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestFaultsNameTheNodesOfATargetFileByItsIDs(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "mine.yaml", "nodes: 3\nfirst_id: 0\ncommand: [mine, '${port}']")
	for node, valid := range map[string]bool{"0": true, "2": true, "3": false} {
		_, _, err := Load(Source{Scenario: writeFile(t, "s.yaml", "target: {file: mine.yaml}\nfaults: [{at: 1s, do: kill, node: "+node+"}]")})
		if (err == nil) != valid || err != nil && !strings.Contains(err.Error(), "(0, 1, 2)") {
			t.Errorf("node %s: got %v, want valid=%v", node, err, valid)
		}
	}
}

func TestPayloadFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	source := Source{Scenario: writeFile(t, "a/b/s.yaml", "workload: {size: 30, payload_file: p.data}")}
	// Each place wins over those before it.
	for _, folder := range []string{"a", "a/b", "."} {
		want := writeFile(t, filepath.Join(dir, folder, "p.data"), strings.Repeat("x", 30))
		if s, _, err := Load(source); err != nil || s.Workload.PayloadFile != want {
			t.Errorf("got %q, %v; want %s", s.Workload.PayloadFile, err, want)
		}
	}
	checkEqual(t, input{set: "workload.payload_file=gone"}.mustLoad(t, "gone was not found").Workload.PayloadFile, "")
}

func TestUnknownScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "runs/nightly.yaml", "seed: 2")
	for argument, want := range map[string]string{
		"stedy": "did you mean steady?", "runs/nightly": "did you mean runs/nightly.yaml?", "zzz": "steady, flat-out",
		"runs": "is a folder", "kafka://me:hunter2@h": "--target", "a\n\x1bb": `a\n\x1bb: no such file`,
	} {
		if _, _, err := Load(Source{Scenario: argument}); err == nil {
			t.Errorf("%q loaded", argument)
		} else {
			checkMessage(t, err.Error(), want)
		}
	}
}

func TestMalformedScenarios(t *testing.T) {
	checkRefusals(t, map[input]string{
		{scenario: "# nothing"}:                                 "s.yaml: is empty",
		{scenario: "- a"}:                                       "s.yaml:1: expected lines",
		{scenario: "novel: 1\nversion: 2"}:                      "s.yaml:2: version…newer",
		{scenario: "workload:\n  partitons: 3"}:                 "s.yaml:2: unknown key…did you mean partitions?",
		{scenario: "rate: 3"}:                                   "did you mean workload.rate?",
		{scenario: "workload: {seed: 3}"}:                       "seed belongs at the top level",
		{scenario: "workload: {producerRate: 3}"}:               "did you mean workload.rate?",
		{scenario: "expect: {publish_p99.9: 1s}"}:               "did you mean publish_p999?",
		{scenario: "expect:\n  publish_p99:"}:                   "s.yaml:2: expect.publish_p99: has no value",
		{scenario: "workload:\n  rate: 1\n  Rate: 2"}:           "s.yaml:3: workload.rate is already set on line 2",
		{scenario: "workload: {rate: 10,000}"}:                  "workload.rate: …quotes",
		{scenario: "target: {url: kafka://a:1,b:2}"}:            "target.url: …quotes",
		{scenario: "workload: {rate: [1]}"}:                     "expected a single value",
		{scenario: "workload: fast"}:                            "expected indented lines",
		{scenario: "workload:\n  duration: 10"}:                 "s.yaml:2: workload.duration…write 10s",
		{scenario: "workload: {compression: lz5}"}:              "did you mean lz4?",
		{scenario: "require: [no-los]"}:                         "did you mean no-loss?",
		{scenario: "target: {system: kafka, url: 'kafka://h'}"}: "one of system, url and file",
		{set: "flush.messages=1"}:                               "--set: unknown key…workload.topic_settings",
		{set: "workload=1"}:                                     "group of keys",
		{set: "name=\xff"}:                                      "--set name: is not valid UTF-8",
	})
}

func TestLimits(t *testing.T) {
	const setting = "workload.topic_settings."
	checkRefusals(t, map[input]string{
		{set: "workload.size=23"}:           "below the limit of 24B",
		{set: "workload.size=65MiB"}:        "above the limit of 64MiB",
		{set: "workload.topics=10001"}:      "limit of 10,000",
		{set: "workload.producers=257"}:     "limit of 256",
		{set: "workload.subscriptions=257"}: "limit of 256",
		{set: "workload.keys=2m"}:           "limit of 1,000,000",
		{set: "workload.rate=0"}:            "limit of 0.1…max",
		{set: "workload.duration=7d"}:       "--set workload.duration: …limit of 7 days",
		{set: "workload.linger=61s"}:        "limit of 1m",
		{set: "target.data_limit=1MiB"}:     "limit of 64MiB",
		{set: "workload.buffer_size=100"}:   "cannot hold one message",

		{scenario: "workload: {topics: 5000}"}:                                             "s.yaml:1: workload.topics: …limit of 20,000",
		{scenario: "workload: {consumers: 99}", set: "workload.subscriptions=3"}:           "--set workload.subscriptions: …limit of 256",
		{scenario: "workload: {idempotence: yes}", set: "workload.acks=1"}:                 "s.yaml:1: workload.idempotence: …--set workload.acks",
		{scenario: "workload: {payload_file: s.yaml}"}:                                     "has 32 bytes, but the message size is 1024",
		{set: "target=kafka workload.replicas=3"}:                                          "pass --nodes 3, or --replicas 1",
		{set: "target=kafka://h workload.replicas=1 " + setting + "min.insync.replicas=2"}: "above the number of replicas",

		{set: setting + "min.insync.replicas=2"}:         "above the number of replicas",
		{set: setting + "Cleanup.Policy=delete,compact"}: "compaction would delete",
		{set: setting + "retention.bytes=1000000"}:       "use -1",
		{set: setting + "retention.ms=3611999"}:          "at least 3612000",
		{set: setting + "retention.ms=1h"}:               "plain digits",
	})
	input{set: "workload.size=24 workload.topics=10k workload.partitions=2 workload.consumers=256 workload.rate=0.1 " +
		setting + "retention.ms=3612000 " + setting + "retention.bytes=-1"}.mustLoad(t)
}

func TestUnsupportedFeaturesAndTargets(t *testing.T) {
	checkRefusals(t, map[input]string{
		{set: "workload.prefetch=1"}:          "needs workload.pattern queue",
		{scenario: "faults:\n  - {do: kill}"}: `s.yaml:2: faults: this fault has no "at"`,
		{set: "target.nodes=10"}:              "limit of 9",
		{set: "target=kafka target.nodes=10"}: "limit of 9",
		{set: "target=kafak"}:                 "did you mean kafka?",
		{set: "target=gone.yaml"}:             "no target file gone.yaml",
		{set: "target=localhost:9092"}:        "did you mean kafka://localhost:9092?",
		{set: "target=kafka://"}:              "address 1",
		{set: "target=kafka://a,b:99999"}:     "address 2…port",

		{set: "target=me:hunter2@h:9092"}:          "a login needs a scheme",
		{set: "target=kafka://h?password=hunter2"}: "options",
		{set: "target.nodes=3 target=kafka://h"}:   "--set target.nodes: applies only",

		{scenario: "target:\n  url: kafka://h\n  nodes: 3"}: "s.yaml:3: target.nodes: applies only",
	})
}
