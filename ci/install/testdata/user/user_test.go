// Package user is somebody else's module, which uses the packages as the manual shows.
package user

import (
	"bytes"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/ci/conformance"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKafka(t *testing.T) {
	cluster := brokertest.New(t)
	conformance.Test(t, conformance.Target{Addresses: cluster.Addrs(), Nodes: cluster})
}

func TestAnOrderSurvivesAFailover(t *testing.T) {
	ctx, began := t.Context(), time.Now()
	cluster := brokertest.New(t)
	must(t, cluster.CreateTopic(ctx, "orders", 1, nil))
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.MetadataMinAge(50*time.Millisecond))
	must(t, err)
	defer client.Close()

	var file bytes.Buffer
	recording, err := history.NewWriter(&file, history.Header{Subscriptions: 1, NoReadBack: true})
	must(t, err)
	me, msg, sent := recording.NewNamedProcess("me"), history.NewMessageID(0, 0), time.Since(began)
	me.Record(&history.Event{Kind: history.Send, At: sent, Msg: msg})
	order := &kgo.Record{Topic: "orders", Value: []byte("order")}
	must(t, client.ProduceSync(ctx, order).FirstErr())
	me.Record(&history.Event{Kind: history.Complete, Began: sent, At: time.Since(began), Msg: msg, Outcome: history.OK, Pos: history.Position{Offset: order.Offset}})

	leader, err := cluster.Leader(ctx, "orders", 0)
	must(t, err)
	must(t, cluster.Kill(ctx, leader))
	client.AddConsumeTopics("orders")
	for _, r := range client.PollFetches(ctx).Records() {
		me.Record(&history.Event{Kind: history.Read, At: time.Since(began), View: 1, Msg: msg, Outcome: history.OK, Pos: history.Position{Offset: r.Offset}})
	}
	me.Record(&history.Event{Kind: history.CaughtUp, At: time.Since(began), View: 1})
	must(t, recording.Close())

	h, err := history.Parse(file.Bytes())
	must(t, err)
	report, err := linearizability.Check(ctx, h, linearizability.Options{})
	must(t, err)
	if report.Verdict != linearizability.Pass {
		t.Fatal(report)
	}
}
