package kafka

import (
	"fmt"
	"testing"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/client"
)

// Metadata reaches a cluster's nodes one by one. A node that is cut off stands in for the slowest.
func TestProvisionBelievesNoNodeThatHasNotHeardOfTheTopic(t *testing.T) {
	ctx := t.Context()
	cluster := brokertest.New(t, brokertest.WithSettings(map[string]string{"broker.session.timeout.ms": "600000"}))
	opened, err := Open(ctx, cluster.Addrs(), client.Access{})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	d := opened.(*driver)
	controller, err := cluster.Controller(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if err := cluster.Isolate(ctx, map[bool]string{true: "2", false: "1"}[controller == "1"]); err != nil {
		t.Fatal(err)
	}
	// Replicas on the stale node would never serve, so only the reading back of settings is tried.
	for i := range 10 {
		d.spec = client.Spec{Destinations: []string{fmt.Sprint("t", i)}, Partitions: 2, Replicas: 1}
		d.topics = map[string]int32{d.spec.Destinations[0]: 0}
		if err := d.createTopics(ctx); err != nil {
			t.Fatal(err)
		}
		if err := d.noteFirstEpochs(ctx); err != nil || len(d.epochs) != 2 {
			t.Fatalf("the epochs are %v (%v)", d.epochs, err)
		}
		if deployment, err := d.describe(ctx, []int32{1, 2, 3}); err != nil || len(deployment.Warnings) > 0 {
			t.Fatalf("got %q (%v)", deployment.Warnings, err)
		}
	}
}
