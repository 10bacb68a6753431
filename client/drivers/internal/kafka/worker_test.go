package kafka

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
)

// Every task fails once, so each passes through a retry topic while a node is killed.
func TestAQueueFinishesEveryTaskWhileNodesAreKilled(t *testing.T) {
	const perRound = 50
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	nodes, spec := cluster(t), client.Existing("tasks")
	spec.Pattern, spec.Partitions, spec.Partitioner, spec.Subscriptions = client.PatternQueue, 4, client.RoundRobin, []string{"workers"}
	spec.Queue = client.Queue{Prefetch: 8, AckWait: 3 * time.Second}
	d := provisioned(t, nodes.Addrs(), spec)
	sender, err := client.NewSender(ctx, d.Producer, client.Buffer{})
	must(t, err)
	defer sender.Close()

	var finished sync.Map
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for range 2 {
		c, err := d.Consumer(ctx, client.Subscription{Name: "workers"})
		must(t, err)
		workers.Go(func() {
			w := c.(*worker)
			defer w.Abandon()
			for into := make([]client.Delivery, 1); ctx.Err() == nil; {
				if n, _ := w.Receive(ctx, into); n == 0 {
					continue
				}
				settle := w.Nack
				if into[0].Redeliveries > 0 {
					finished.Store(string(into[0].Value), true)
					settle = w.Ack
				}
				// What cannot be settled comes again.
				_ = settle(ctx, []uint64{into[0].Receipt})
			}
		})
	}
	for round, node := range nodes.Nodes() {
		for i := range perRound {
			must(t, sender.Send(ctx, client.Message{Value: []byte(strconv.Itoa(round*perRound + i))}))
		}
		must(t, sender.Flush(ctx))
		must(t, nodes.Kill(ctx, node))
		for depth, err := d.Depth(ctx, "workers"); err != nil || depth > 0; depth, err = d.Depth(ctx, "workers") {
			must(t, ctx.Err())
			time.Sleep(10 * time.Millisecond)
		}
		for task := range (round + 1) * perRound {
			if _, done := finished.Load(strconv.Itoa(task)); !done {
				t.Fatalf("the depth is zero, and task %d is not finished", task)
			}
		}
		must(t, nodes.Start(ctx, node))
		must(t, nodes.Settle(ctx))
	}
}

func TestClosingHandsBackWhatAnAutomaticAckCommittedUnseen(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	spec := client.Existing("tasks")
	spec.Pattern, spec.Partitions, spec.Subscriptions = client.PatternQueue, 1, []string{"workers"}
	spec.Queue = client.Queue{AutoAck: true, AckWait: 2 * time.Minute}
	d := provisioned(t, cluster(t).Addrs(), spec)
	sender, err := client.NewSender(ctx, d.Producer, client.Buffer{})
	must(t, err)
	defer sender.Close()
	// Both are in the log before the first fetch.
	values := []string{"a", "b"}
	for _, value := range values {
		must(t, sender.Send(ctx, client.Message{Value: []byte(value)}))
	}
	must(t, sender.Flush(ctx))
	for _, want := range values {
		w, err := d.Consumer(ctx, client.Subscription{Name: "workers"})
		must(t, err)
		into := make([]client.Delivery, 1)
		_, err = w.Receive(ctx, into)
		w.Close()
		if err != nil || string(into[0].Value) != want || into[0].Redeliveries != 0 {
			t.Fatalf("received %+v (%v), want the first delivery of %q", into[0], err, want)
		}
	}
}
