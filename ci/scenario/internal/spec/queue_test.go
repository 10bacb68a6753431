package spec

import (
	"strings"
	"testing"
	"time"
)

func loadBuiltin(t *testing.T, name string, settings ...string) Scenario {
	t.Helper()
	source := Source{Scenario: name}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		source.Overrides = append(source.Overrides, Override{Flag: "--set", Key: key, Value: value})
	}
	s, _, err := Load(source)
	if err != nil {
		t.Fatal(err)
	}
	// What a run saves must load as the same run, although it is a user's file by then.
	t.Chdir(t.TempDir())
	again, warnings, err := input{scenario: string(s.YAML())}.load(t)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("%s\ngave %q, %v", s.YAML(), warnings, err)
	}
	checkEqual(t, again, s)
	return s
}

func TestBuiltinsGiveWayToOtherSystems(t *testing.T) {
	type layout struct {
		pattern, assignment  string
		partitions, replicas int
		idempotent, expects  bool
	}
	for target, want := range map[string]layout{
		"kafka":          {Log, Group, 6, 3, true, true},
		"rabbitmq":       {Queue, "", 1, 0, false, false},
		"redis-sentinel": {Log, Fixed, 1, 0, false, false},
		"redis-cluster":  {Log, Fixed, 6, 0, false, false},
		"nats":           {Log, Fixed, 1, 0, true, false},
	} {
		s := loadBuiltin(t, "failover", "target="+target)
		w := s.Workload
		checkEqual(t, layout{w.Pattern, w.Assignment, w.Partitions, w.Replicas, w.Idempotence, s.Outcome.Listed()}, want)
		checkEqual(t, loadBuiltin(t, "task-queue", "target="+target).Workload.Queueing.AckWait, 3*time.Second)
		checkEqual(t, loadBuiltin(t, "pubsub", "target="+target).Workload.Pattern, PubSub)
	}
	checkEqual(t, loadBuiltin(t, "steady", "target=amqp://localhost").Workload.Pattern, Queue)
	checkEqual(t, loadBuiltin(t, "steady", "target=nats", "workload.partitions=4").Workload.Partitions, 4)
	checkEqual(t, loadBuiltin(t, "bank", "target=redis", "workload.guard=idempotent").Workload.Assignment, Queue)
	checkEqual(t, loadBuiltin(t, "task-queue", "workload.delivery=at-most-once").Workload.Queueing.Poison, 0)
	checkEqual(t, loadBuiltin(t, "task-queue", "workload.pattern=log").Workload.Queueing, Queueing{})
}

func TestADurabilityChoosesTheCopies(t *testing.T) {
	checkEqual(t, loadBuiltin(t, "steady", "workload.durability=replicated").Target.Nodes, 3)
	checkEqual(t, loadBuiltin(t, "steady", "workload.durability=replicated", "target.nodes=5").Target.Nodes, 5)
	checkEqual(t, loadBuiltin(t, "failover", "workload.durability=disk").Workload.Replicas, 0)
}

func TestWhatAPatternOrASystemLacksIsRefusedByName(t *testing.T) {
	const queue, pubsub = "workload.pattern=queue ", "workload.pattern=pubsub "
	const crash = "faults: [{at: 1s, do: crash-consumer}]"
	checkRefusals(t, map[input]string{
		{set: "target=redis workload.compression=lz4"}:                              "workload.compression…Kafka's client…redis",
		{scenario: "target: rabbitmq\nworkload: {linger: 5ms}"}:                     "s.yaml:2…linger…Kafka's client",
		{set: "target=nats workload.delivery=exactly-once"}:                         "exactly-once needs Kafka's transactions",
		{set: "target=nats workload.delivery=at-most-once"}:                         "needs workload.pattern queue",
		{set: "target=redis workload.assignment=group"}:                             "no consumer groups",
		{set: "target=redis workload.crashes=1"}:                                    "crashes…needs workload.pattern queue",
		{scenario: crash, set: "target=redis"}:                                      "pass --pattern queue",
		{scenario: crash, set: pubsub}:                                              "pass --pattern queue",
		{set: "workload.durability=fsync"}:                                          "unknown value",
		{set: "workload.assignment=queue"}:                                          "is for a pipeline",
		{set: queue + "workload.assignor=sticky"}:                                   "needs workload.assignment group",
		{set: queue + "workload.delivery=exactly-once"}:                             "exactly-once needs a log",
		{set: queue + "workload.poison=1%"}:                                         "set workload.max_deliveries",
		{set: queue + "workload.delivery=at-most-once workload.failures=1%"}:        "cannot be handed back",
		{set: pubsub + "workload.consumers=2"}:                                      "one consumer",
		{set: pubsub + "workload.delivery=at-most-once"}:                            "acknowledges nothing",
		{set: "target=rabbitmq workload.pattern=pipeline workload.max_length=1000"}: "can give up no transfer",
	})
}
