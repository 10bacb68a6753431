package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func provisioned(t testing.TB, seeds []string, spec client.Spec) *driver {
	t.Helper()
	d, err := Open(t.Context(), seeds, client.Access{})
	must(t, err)
	t.Cleanup(d.Close)
	spec.Existing = false
	_, err = d.Provision(t.Context(), spec)
	must(t, err)
	return d.(*driver)
}

// Every node is killed in turn, and so is each coordinator, with requests in flight.
func TestStagesAreExactWhileNodesAreKilled(t *testing.T) {
	const messages, partitions = 600, 4
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	nodes, spec := cluster(t), client.Existing("in", "out")
	spec.Partitions, spec.Partitioner, spec.Groups, spec.Transactions = partitions, client.RoundRobin, []string{"g"}, true
	d := provisioned(t, nodes.Addrs(), spec)
	sender, err := client.NewSender(ctx, d.Producer, client.Buffer{})
	must(t, err)
	defer sender.Close()

	var stages sync.WaitGroup
	defer stages.Wait()
	defer stop()
	for i := range 2 {
		stages.Go(func() {
			for ctx.Err() == nil {
				if err := copyStage(ctx, d, fmt.Sprint("stage-", i)); ctx.Err() == nil && !errors.Is(err, client.ErrFenced) {
					t.Errorf("a stage ended with %v", err)
					return
				}
			}
		})
	}

	var from []history.Position
	for partition := range int32(partitions) {
		from = append(from, history.Position{Topic: 1, Partition: partition})
	}
	results, err := d.Consumer(ctx, client.Subscription{From: from, Isolation: client.ReadCommitted})
	must(t, err)
	defer results.Close()
	seen := map[string]bool{}
	await := func(count int) {
		for into := make([]client.Delivery, 1); len(seen) < count; {
			if _, err := results.Receive(ctx, into); err != nil {
				must(t, ctx.Err())
				continue
			}
			if seen[string(into[0].Value)] {
				t.Fatalf("message %s was copied twice", into[0].Value)
			}
			seen[string(into[0].Value)] = true
		}
	}
	// The last round kills nothing. It comes behind any repeat from the others.
	const perRound = messages / 4
	for round := range 4 {
		for i := range perRound {
			must(t, sender.Send(ctx, client.Message{Value: []byte(strconv.Itoa(round*perRound + i))}))
		}
		must(t, sender.Flush(ctx))
		if round < 3 {
			await(round*perRound + 1)
			must(t, nodes.Kill(ctx, nodes.Nodes()[round]))
			await((round + 1) * perRound)
			must(t, nodes.Start(ctx, nodes.Nodes()[round]))
			must(t, nodes.Settle(ctx))
		}
	}
	await(messages)
}

func copyStage(ctx context.Context, d *driver, id string) error {
	m, err := d.Join(ctx, client.Group{Name: "g", Destinations: []int32{0}, Isolation: client.ReadCommitted, SessionTimeout: 3 * time.Second})
	if err != nil {
		return err
	}
	defer m.Abandon()
	return client.Loop{Batch: 10, OnError: func(error) error { return nil }}.ExactlyOnce(ctx, m, client.Stage{
		Transactions: d, ID: id,
		Transform: func(ctx context.Context, batch []client.Delivery, out *client.Sender) (err error) {
			for _, delivery := range batch {
				err = errors.Join(err, out.Send(ctx, client.Message{Destination: 1, Value: delivery.Value}))
			}
			return err
		},
	})
}
