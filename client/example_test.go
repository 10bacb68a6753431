package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A destination is named by its place in the Spec.
const (
	orders = iota
	results
)

// An order that keeps failing is set aside, and one that comes twice is served once.
func ExampleLoop_AtLeastOnce() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	driver, closeAll := connect(ctx, "tea", "hemlock", "tea", "cake")
	defer closeAll()

	member, err := driver.(client.Groups).Join(ctx, client.Group{Name: "kitchen", Destinations: []int32{orders}})
	check(err)
	defer member.Close()
	deadLetters, err := client.NewSender(ctx, driver.Producer, client.Buffer{})
	check(err)
	defer deadLetters.Close()

	served := client.NewDeduplicator[string](100_000)
	retry := client.Retry{Attempts: 3, Backoff: time.Millisecond, DeadLetters: deadLetters, Destination: results}
	handle := retry.Handler(func(ctx context.Context, d client.Delivery) error {
		order := string(d.Value)
		return served.Do(ctx, order, func() error {
			if order == "hemlock" {
				return errors.New("not on the menu")
			}
			fmt.Println("served", order)
			return nil
		})
	})
	err = client.Loop{}.AtLeastOnce(ctx, member, func(ctx context.Context, batch []client.Delivery) error {
		if string(batch[len(batch)-1].Value) == "cake" {
			defer stop()
		}
		return handle(ctx, batch)
	})
	fmt.Println(err)

	letter := firstResult(driver)
	fmt.Printf("set aside %s: %s\n", letter.Value, letter.Headers[0].Value)
	// Output:
	// served tea
	// served cake
	// context canceled
	// set aside hemlock: not on the menu
}

func ExampleLoop_ExactlyOnce() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	driver, closeAll := connect(ctx, "tea")
	defer closeAll()

	member, err := driver.(client.Groups).Join(ctx, client.Group{Name: "shout", Destinations: []int32{orders}, Isolation: client.ReadCommitted})
	check(err)
	defer member.Close()
	err = client.Loop{}.ExactlyOnce(ctx, member, client.Stage{
		Transactions: driver.(client.Transactions),
		ID:           "shout-1",
		Transform: func(ctx context.Context, batch []client.Delivery, out *client.Sender) error {
			for _, d := range batch {
				if err := out.Send(ctx, client.Message{Destination: results, Value: []byte(strings.ToUpper(string(d.Value)))}); err != nil {
					return err
				}
			}
			return nil
		},
		Ended: func(outcome history.Outcome) {
			if outcome == history.OK {
				stop()
			}
		},
	})
	fmt.Println(err)
	fmt.Println(string(firstResult(driver).Value))
	// Output:
	// context canceled
	// TEA
}

// connect opens a driver on topics that exist already, and sends some orders.
func connect(ctx context.Context, values ...string) (_ client.Driver, closeAll func()) {
	cluster, err := brokertest.Launch(ctx, brokertest.WithNodes(1), brokertest.WithSettings(map[string]string{"group.initial.rebalance.delay.ms": "0"}))
	check(err)
	check(cluster.CreateTopic(ctx, "orders", 1, nil))
	check(cluster.CreateTopic(ctx, "results", 1, nil))

	driver, err := drivers.Open(ctx, "kafka://"+cluster.Addrs()[0])
	check(err)
	_, err = driver.Provision(ctx, client.Existing("orders", "results"))
	check(err)

	sender, err := client.NewSender(ctx, driver.Producer, client.Buffer{})
	check(err)
	defer sender.Close()
	for _, value := range values {
		check(sender.Send(ctx, client.Message{Destination: orders, Value: []byte(value)}))
	}
	check(sender.Flush(ctx))
	return driver, func() { driver.Close(); check(cluster.Close()) }
}

func firstResult(driver client.Driver) client.Delivery {
	ctx := context.Background()
	consumer, err := driver.Consumer(ctx, client.Subscription{From: []history.Position{{Topic: results}}, Isolation: client.ReadCommitted})
	check(err)
	defer consumer.Close()
	var into [1]client.Delivery
	_, err = consumer.Receive(ctx, into[:])
	check(err)
	return into[0]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
