package nats

import (
	"context"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
)

func TestAForgottenQueueIsMadeAgainEmpty(t *testing.T) {
	t.Parallel()
	address := launch(t, testbed.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d, err := Open(ctx, address, client.Access{})
	must(err)
	defer d.Close()
	_, err = d.Provision(ctx, client.Spec{
		Pattern: client.PatternQueue, Destinations: []string{"tasks"}, Subscriptions: []string{"workers"}, Acks: client.AcksAll, Idempotence: true,
	})
	must(err)
	sender, err := client.NewSender(ctx, d.Producer, client.Buffer{})
	must(err)
	defer sender.Close()
	send := func(value string) {
		must(sender.Send(ctx, client.Message{Value: []byte(value)}))
		must(sender.Flush(ctx))
	}
	send("lost")
	must(d.(*driver).js.DeleteStream(ctx, "tasks"))
	send("kept")

	worker, err := d.Consumer(ctx, client.Subscription{Name: "workers"})
	must(err)
	defer worker.Close()
	var got [1]client.Delivery
	if _, err := worker.Receive(ctx, got[:]); err != nil || string(got[0].Value) != "kept" {
		t.Errorf("received %q (%v)", got[0].Value, err)
	}
}
