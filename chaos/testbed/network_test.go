package testbed_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestAnIsolatedLeaderIsReplacedAndReturns(t *testing.T) {
	t.Run("on the reference broker, without root", func(t *testing.T) {
		isolateTheLeader(t, testbed.Options{
			System: "reference", Binary: testenv.Binary(t),
			Settings: map[string]string{"broker.session.timeout.ms": "1500", "broker.heartbeat.interval.ms": "100"},
		})
	})
	t.Run("on Apache Kafka, in network namespaces", func(t *testing.T) {
		testenv.NeedKafka(t)
		testenv.NeedRoot(t)
		isolateTheLeader(t, testbed.Options{System: "kafka", QuickStart: true})
	})
}

func isolateTheLeader(t *testing.T, o testbed.Options) {
	o.Nodes, o.Faults = 3, []chaos.Action{chaos.Isolate}
	cluster := launch(t, o)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addresses()...))
	must(t, err)
	defer client.Close()
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "t", NumPartitions: 1, ReplicationFactor: 3}}
	_, err = create.RequestWith(ctx, client)
	must(t, err)

	roles := cluster.Roles("t", "g")
	find := func(role chaos.Selector, healthy []string) []string {
		t.Helper()
		found, err := roles.Find(ctx, role, func() []string { return healthy })
		must(t, err)
		return found
	}
	leader, followers := find(chaos.Leader, cluster.Nodes()), find(chaos.Followers, cluster.Nodes())
	if all := slices.Sorted(slices.Values(slices.Concat(leader, followers))); !slices.Equal(all, cluster.Nodes()) {
		t.Fatalf("the leader is %v and the followers are %v", leader, followers)
	}
	find(chaos.Coordinator, cluster.Nodes())

	runner, err := chaos.Start(ctx, cluster, []chaos.Fault{{Do: chaos.Isolate, Node: chaos.Selector(leader[0])}}, chaos.Options{})
	must(t, err)
	<-runner.Done()
	// These return only once the followers agree on one of themselves.
	find(chaos.Leader, followers)
	find(chaos.Controller, followers)
	if record := runner.End()[0]; record.Err != nil || !record.Bite.Confirmed {
		t.Errorf("%s: %+v, %v", record, record.Bite, record.Err)
	}
	must(t, roles.Settle(ctx))
}
