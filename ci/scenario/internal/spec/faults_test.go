package spec

import (
	"reflect"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/linearizability"
)

func TestEveryFieldOfAFaultIsReadAndWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	s := input{scenario: `
target: {nodes: 3, runtime: Container, image: "a/b:1"}
faults:
  - At: 1.5 s
    do: Power_Cut
    node: "02"
    for: 1m
    evict: yes
  - {at: 0, do: delay, node: LEADER, peer: clients, oneWay: true, delay: 20ms, jitter: 5ms, settled: true}
  - {at: 3s, do: throttle, bandwidth: 1MiB/s}
  - {at: 4s, do: drop-reply, request: end_txn, count: 1k}
expect: {verdict: Fail, anomalies: none, tolerated: "lost, Aborted_Read"}
`}.mustLoad(t)
	checkEqual(t, s.Faults, []chaos.Fault{
		{At: 1500 * time.Millisecond, Do: chaos.PowerCut, Node: "2", For: time.Minute, Evict: true},
		{Do: chaos.Delay, Node: chaos.Leader, Peer: chaos.Clients, OneWay: true, Delay: 20 * time.Millisecond, Jitter: 5 * time.Millisecond, Settled: true},
		{At: 3 * time.Second, Do: chaos.Throttle, BytesPerSecond: 1 << 20},
		{At: 4 * time.Second, Do: chaos.DropReply, Request: "EndTxn", Count: 1000},
	})
	checkEqual(t, s.Outcome, Outcome{"fail", []linearizability.Anomaly{}, []linearizability.Anomaly{linearizability.Lost, linearizability.AbortedRead}})
	checkEqual(t, input{scenario: string(s.YAML())}.mustLoad(t), s)
	checkEqual(t, len(faultKeysOf(&chaos.Fault{})), reflect.TypeFor[chaos.Fault]().NumField())
}

func TestARandomScheduleIsSavedAsDealt(t *testing.T) {
	t.Chdir(t.TempDir())
	const file = "seed: random\ntarget: {nodes: 3}\nworkload: {duration: 20m}\nrandom_faults: [kill, cut, delay, throttle, drop-reply, crash-consumer]"
	first, second := input{scenario: file}.mustLoad(t), input{scenario: file, set: "seed=1000000000"}.mustLoad(t)
	if len(first.Faults) < 200 || reflect.DeepEqual(first.Faults, second.Faults) {
		t.Errorf("seeds %d and %d dealt the same %d faults", first.Seed, second.Seed, len(first.Faults))
	}
	second.RandomFaults = nil
	checkEqual(t, input{scenario: string(second.YAML())}.mustLoad(t), second)
	checkEqual(t, input{scenario: file, set: "faults=none"}.mustLoad(t).Faults, nil)
}

func TestAFlagThatChangesTheExperimentDropsWhatItStates(t *testing.T) {
	t.Chdir(t.TempDir())
	const file = "workload: {acks: 1}\nexpect: {anomalies: [lost]}"
	for set, warnings := range map[string][]string{
		"workload.acks=all": {"--set workload.acks: changes the experiment"}, "workload.topic_settings.flush.messages=1": {"changes the experiment"},
		"workload.acks=1": nil, "require=no-loss workload.rate=5 target=kafka": nil, "workload.acks=all expect.tolerated=lost": nil,
	} {
		if s := (input{scenario: file, set: set}).mustLoad(t, warnings...); s.Outcome.Listed() != (warnings == nil) {
			t.Errorf("%s leaves %+v", set, s.Outcome)
		}
	}
}

func TestFaultsThatCannotBeHad(t *testing.T) {
	second := func(fault, set string) input {
		return input{scenario: "faults:\n  - {at: 1s, do: crash-producer}\n  - " + fault, set: set}
	}
	checkRefusals(t, map[input]string{
		second("{at: 2s, do: kil}", ""):                                                    "s.yaml:3: faults: do: …did you mean kill?",
		second("{at: 2s, do: kill, duration: 1s}", ""):                                     "s.yaml:3: …did you mean for?",
		second("{at: 2s, kill: leader}", ""):                                               "did you mean do: kill?",
		second("{at: 2s, do: kill, node: leadr}", ""):                                      "did you mean leader?",
		second("{at: 2s, do: kill, node: 1,2}", ""):                                        "a comma ends the value",
		second("{at: 2s, do: kill, node: [1, 2]}", ""):                                     "node: expected a single value",
		second("{at: 2s, do: kill, node: 2}", ""):                                          "s.yaml:3: …nor a node (1)",
		second("{at: 2, do: kill}", ""):                                                    "s.yaml:3: faults: at:",
		second("{at: 2s, do: kill, for: 0s}", ""):                                          "below the limit",
		second("{at: 2s, do: kill, AT: 3s}", ""):                                           "at is already set",
		second("{at: 2s, do: kill, delay: 1s}", ""):                                        "kill takes no delay",
		second("{at: 2s, do: drop-reply, request: x}", ""):                                 "no request",
		second("kill", ""):                                                                 "s.yaml:3: faults: expected a fault such as",
		second("{at: 2s, do: isolate}", ""):                                                "s.yaml:3: …at least 2 nodes",
		second("{at: 2s, do: kill}", "target=kafka://h"):                                   "s.yaml:3: …a URL allows only faults on the clients",
		second("{at: 2s, do: remove-consumer}", ""):                                        "would leave no consumer",
		second("{at: 2s, do: crash-producer, count: 2}", ""):                               "raise workload.producers",
		second("{at: 2s, do: add-consumer}", "workload.assignment=fixed"):                  "needs a group",
		second("{at: 2s, do: kill, node: follower}", "target.nodes=3 workload.replicas=1"): "has no follower",

		{set: "faults=kill"}:                                          "--set faults: expected a list",
		{set: "random_faults=kill,split"}:                             "split needs more nodes",
		{set: "random_faults=kill target=kafka://h"}:                  "a URL allows only",
		{set: "random_faults=kill workload.duration=100ms"}:           "no fault fits",
		{set: "random_faults=kill workload.duration=1h"}:              "above the limit of 500",
		{set: "expect.anomalies=lots"}:                                "did you mean lost?",
		{scenario: "faults: {at: 1s, do: kill}\nrandom_faults: kill"}: "s.yaml:2: …leave one of the two out",
	})
}
