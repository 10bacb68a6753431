package spec

import (
	"testing"
	"time"
)

func TestTransactionsAndExactlyOnceImplyEachOther(t *testing.T) {
	t.Chdir(t.TempDir())
	const pipeline = "workload: {pattern: pipeline, "
	for in, want := range map[input][2]string{
		{set: "workload.pattern=pipeline"}:                                                    {AtLeastOnce, NoGuard},
		{scenario: pipeline + "guard: transactions}"}:                                         {ExactlyOnce, Transactions},
		{scenario: pipeline + "delivery: Exactly_Once}"}:                                      {ExactlyOnce, Transactions},
		{scenario: pipeline + "guard: transactions}", set: "workload.delivery=at-most-once"}:  {AtMostOnce, NoGuard},
		{scenario: pipeline + "guard: idempotent}", set: "workload.delivery=exactly-once"}:    {ExactlyOnce, Transactions},
		{scenario: pipeline + "delivery: exactly-once}", set: "workload.guard=deduplication"}: {AtLeastOnce, "deduplication"},
	} {
		s := in.mustLoad(t)
		checkEqual(t, [2]string{s.Workload.Delivery, s.Workload.Guard}, want)
		checkEqual(t, input{scenario: string(s.YAML())}.mustLoad(t), s)
	}
}

func TestAFlagDropsTheKeysThatItLeavesWithoutMeaning(t *testing.T) {
	t.Chdir(t.TempDir())
	s := input{scenario: "workload: {delivery: exactly-once, zombies: 1, crashes: 2}", set: "workload.delivery=at-most-once"}.
		mustLoad(t, "s.yaml:1: workload.zombies: is ignored…exactly-once")
	checkEqual(t, [2]int{s.Workload.Zombies, s.Workload.Crashes}, [2]int{0, 2})

	s = input{scenario: "workload: {crashes: 2}", set: "workload.assignment=fixed"}.mustLoad(t, "workload.crashes: is ignored…group")
	checkEqual(t, s.Workload.Crashes, 0)
	checkEqual(t, input{scenario: string(s.YAML())}.mustLoad(t), s)
}

func TestDeliveryKeysThatClash(t *testing.T) {
	const pipeline, exact = "workload.pattern=pipeline ", "workload.delivery=exactly-once "
	checkRefusals(t, map[input]string{
		{set: "workload.guard=idempotent"}:                                "needs workload.pattern pipeline",
		{set: "workload.zombies=1"}:                                       "needs workload.delivery exactly-once",
		{scenario: "workload: {aborts: 5%}"}:                              "s.yaml:1: workload.aborts: needs",
		{set: "workload.assignment=fixed workload.rebalances=1"}:          "needs workload.assignment group",
		{set: "workload.assignment=fixed workload.delivery=at-most-once"}: "use group",
		{set: "workload.crashes=11 workload.duration=1s"}:                 "11 crashes…do not fit",
		{set: pipeline + exact + "workload.guard=none"}:                   "leave one key out",
		{set: pipeline + "workload.assignment=fixed"}:                     "use group",
		{set: pipeline + "workload.topics=2"}:                             "its own three topics",
		{set: pipeline + "workload.keys=5"}:                               "set workload.accounts",
		{set: pipeline + "workload.size=47"}:                              "takes 48 bytes",
		{set: pipeline + "workload.consumers=100"}:                        "limit of 256",
		{set: exact + "workload.acks=1"}:                                  "needs acks all",
		{set: exact + "workload.idempotence=false"}:                       "needs idempotence",
		{set: exact + "workload.aborts=50%"}:                              "above the limit",
	})
}

func TestADriverFileChoosesTheAssignor(t *testing.T) {
	t.Chdir(t.TempDir())
	const start = "driverClass: KafkaBenchmarkDriver\nconsumerConfig: |\n  session.timeout.ms=45000\n  partition.assignment.strategy="
	w := input{driver: start + "org.apache.kafka.clients.consumer.CooperativeStickyAssignor,RangeAssignor"}.mustLoad(t).Workload
	if w.Assignor != "cooperative-sticky" || w.SessionTimeout != 45*time.Second {
		t.Errorf("got %q and %v", w.Assignor, w.SessionTimeout)
	}
	checkRefusals(t, map[input]string{{driver: start + "com.example.Mine"}: `"Mine" cannot run here`})
}
