package spec

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	sampleWorkload = `name: two topics
topics: 2
partitionsPerTopic: 3
producersPerTopic: 4
subscriptionsPerTopic: 5
consumerPerSubscription: 6
messageSize: 100
`
	sampleLoad  = "producerRate: 700\ntestDurationMinutes: 8\n"
	kafkaDriver = "driverClass: io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver\n"
)

func TestWorkloadFileEqualsItsScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	got := input{scenario: sampleWorkload + sampleLoad + `keyDistributor: RANDOM_NANO
payloadFile: unused
useRandomizedPayloads: true
randomBytesRatio: 0.7
warmupDurationMinute: 3
randomizedPayloadPoolSize: 9
consumerBacklogSizeGB: 0.5
backlogDrainRatio: 0.8
`}.mustLoad(t, "s.yaml:14: unknown field…did you mean warmupDurationMinutes?")
	checkEqual(t, got, input{scenario: `name: two topics
workload: {topics: 2, partitions: 3, producers: 4, subscriptions: 5, consumers: 6, size: 100, rate: 700,
  warmup: 1m, duration: 8m, keys: 10000, key_order: random, compressibility: 0.3, payload_pool: 9, backlog: 512MiB, backlog_drain: 80%}`}.mustLoad(t))
}

func TestWorkloadFileAndFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	flatOut := sampleWorkload + "producerRate: 10000000\ntestDurationMinutes: 1"
	checkEqual(t, input{scenario: flatOut}.mustLoad(t, "s.yaml:8: producerRate…flat out").Workload.Rate, 0)
	checkEqual(t, input{scenario: flatOut, set: "workload.rate=5"}.mustLoad(t).Workload.Rate, 5)

	rescued := input{scenario: sampleWorkload + "producerRate: 0\ntestDurationMinutes: 0", set: "workload.rate=5 workload.duration=1s"}
	checkEqual(t, rescued.mustLoad(t).Workload.Duration, time.Second)

	writeFile(t, "p.data", strings.Repeat("x", 100))
	resized := input{scenario: sampleWorkload + sampleLoad + "payloadFile: p.data", set: "workload.size=200"}
	checkEqual(t, resized.mustLoad(t, "p.data is not used").Workload.PayloadFile, "")

	partial := input{scenario: strings.Replace(sampleWorkload, "topics: 2\n", "", 1) + sampleLoad}
	checkEqual(t, partial.mustLoad(t, "topics: is left out; using 1").Workload.Topics, 1)
}

func TestDriverFileEqualsItsFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	got := input{scenario: "target: {system: kafka, nodes: 3}\nworkload: {acks: 0}", set: "workload.compression=zstd", driver: kafkaDriver + `replicationFactor: 2
producerConfig: |
  # a comment
  acks = 1
  linger.ms: 5
  batch.size=131072
  buffer.memory=67108864
  compression.type=lz4
  partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner
commonConfig: |
  acks=all
  bootstrap.servers=PLAINTEXT://a:1,\
    b\:2
  security.protocol=PLAINTEXT
topicConfig: {flush.ms: 0}
consumerConfig: |
  auto.offset.reset=earliest
  max.partition.fetch.bytes=2048
  linger.ms=9
`}.mustLoad(t, "d.yaml:20: linger.ms: has no effect")
	checkEqual(t, got, input{scenario: `target: kafka://a:1,b:2
workload: {replicas: 2, acks: 1, linger: 5ms, batch_size: 128KiB, buffer_size: 64MiB, compression: zstd,
  partitioner: round-robin, fetch_size: 2KiB, topic_settings: {flush.ms: 0}}`}.mustLoad(t))
}

func TestOpenMessagingRefusals(t *testing.T) {
	common := kafkaDriver + "commonConfig: |\n  "
	replicated := common + "bootstrap.servers=h\nreplicationFactor: 3\ntopicConfig: |\n  min.insync.replicas=2"
	const lowerMinimum = "--set workload.topic_settings.min.insync.replicas=1"
	checkRefusals(t, map[input]string{
		{scenario: sampleWorkload + "producerRate: 1"}:                        "testDurationMinutes (left out): …--duration",
		{scenario: sampleWorkload + sampleLoad + "consumerBacklogSizeGB: 99"}: "s.yaml:10: consumerBacklogSizeGB: …limit of 7 days",
		{scenario: sampleWorkload + sampleLoad + "keyDistributor: NOKEYS"}:    "did you mean NO_KEY?",
		{scenario: sampleWorkload + sampleLoad + "Topics: 1"}:                 "already set on line 2",

		{scenario: kafkaDriver}:  "pass it as --driver s.yaml",
		{driver: sampleWorkload}: "pass it as the scenario",
		{driver: "seed: 1"}:      "no driverClass",

		{driver: "driverClass: a.PulsarBenchmarkDriver\ntoken: hunter2"}:              "PulsarBenchmarkDriver",
		{driver: common + "transactional.id=hunter2"}:                                 "transactions",
		{driver: common + "hunter2"}:                                                  "d.yaml:3: expected a line",
		{driver: common + "partitioner.class=com.example.Mine"}:                       "Mine",
		{driver: kafkaDriver + "commonConfig:\n  acks=1\n  ssl.key.password=hunter2"}: `write "commonConfig: |"`,
		{driver: kafkaDriver + "commonConfig:\n  client.dns.lookup=x\n  acks=1"}:      `write "commonConfig: |"`,

		{driver: replicated, set: "target=reference"}:                     "d.yaml:4: replicationFactor: …--replicas 1 " + lowerMinimum,
		{driver: replicated, set: "target=reference workload.replicas=1"}: "d.yaml:6: min.insync.replicas: …" + lowerMinimum,
		{driver: replicated, set: "target.nodes=3"}:                       "d.yaml:3: bootstrap.servers",
	})
}

// upstreamFiles lists the benchmark's own files, which are kept outside the repository.
func upstreamFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob("../../../../../shared/omb/" + pattern)
	if err != nil || len(paths) == 0 {
		t.Skip("the OpenMessaging Benchmark's files are not in ../shared/omb")
	}
	return paths
}

func TestUpstreamWorkloadsLoadOrMeetAStatedLimit(t *testing.T) {
	tally := map[string]int{}
	for _, path := range upstreamFiles(t, "workloads/*.yaml") {
		s, warnings, err := Load(Source{Scenario: path})
		if err != nil {
			checkMessage(t, err.Error(), path+":…limit")
			tally[strings.Split(err.Error(), ": ")[1]]++
			continue
		}
		if all := strings.Join(warnings, "\n"); strings.Contains(all, "unknown") {
			t.Error(all)
		}
		tally["loaded"]++
		if s.Workload.Partitions == 10_000 {
			tally["loaded with 10,000 partitions"]++
		}
	}
	checkEqual(t, tally, map[string]int{
		"loaded": 105, "loaded with 10,000 partitions": 4, "topics": 25,
	})
}

func TestUpstreamDriversLoadOrAreRefusedByName(t *testing.T) {
	for _, path := range upstreamFiles(t, "driver-*/*.yaml") {
		s, _, err := Load(Source{Driver: path})
		switch isKafka := strings.Contains(path, "driver-kafka"); {
		case strings.Contains(path, "driver-rabbitmq"):
			checkEqual(t, s.Target, Target{URL: "amqp://localhost:5672"})
			checkEqual(t, s.Workload.TopicSettings, map[string]string{"queue-type": "quorum", "persistent": "false"})
		case strings.Contains(path, "driver-nats"):
			checkEqual(t, s.Target, Target{URL: "nats://localhost:4222"})
		case strings.Contains(path, "driver-redis"):
			checkEqual(t, s.Target, Target{URL: "redis://127.0.0.1:6379"})
		case isKafka != (err == nil):
			t.Errorf("%s: got %v", path, err)
		case isKafka:
			checkEqual(t, s.Target, Target{URL: "kafka://localhost:9092"})
			checkEqual(t, s.Workload.TopicSettings["min.insync.replicas"], "2")
		default:
			checkMessage(t, err.Error(), "driverClass…not supported")
		}
	}
}
