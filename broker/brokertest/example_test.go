package brokertest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/brokertest"
)

// A first write. In a test, brokertest.New(t) takes the place of Launch and Close.
func Example() {
	ctx := context.Background()
	cluster, err := brokertest.Launch(ctx)
	check(err)
	defer func() { check(cluster.Close()) }()
	check(cluster.CreateTopic(ctx, "orders", 1, nil))

	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	check(err)
	defer client.Close()
	record, err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("tea")}).First()
	check(err)

	inSync, err := cluster.InSync(ctx, "orders", 0)
	check(err)
	fmt.Println("offset", record.Offset, "is on nodes", inSync)
	// Output: offset 0 is on nodes [1 2 3]
}

// With acks=all, franz-go's default, an acknowledged write outlives its leader.
func ExampleCluster_Kill() {
	ctx := context.Background()
	cluster, err := brokertest.Launch(ctx)
	check(err)
	defer func() { check(cluster.Close()) }()
	check(cluster.CreateTopic(ctx, "orders", 1, nil))

	client, err := kgo.NewClient(
		kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("orders"),
		kgo.MetadataMinAge(50*time.Millisecond), // or it may take seconds to look for the new leader
	)
	check(err)
	defer client.Close()
	check(client.ProduceSync(ctx, kgo.StringRecord("before")).FirstErr())

	leader, err := cluster.Leader(ctx, "orders", 0)
	check(err)
	check(cluster.Kill(ctx, leader))
	check(client.ProduceSync(ctx, kgo.StringRecord("after")).FirstErr())

	fmt.Println(readUntil(ctx, cluster, "orders", "after"))
	// Output: [before after]
}

// With acks=1, a leader that is cut off acknowledges a write that nobody else will ever have.
func ExampleCluster_Isolate() {
	ctx := context.Background()
	cluster, err := brokertest.Launch(ctx)
	check(err)
	defer func() { check(cluster.Close()) }()
	check(cluster.CreateTopic(ctx, "orders", 1, nil))

	client, err := kgo.NewClient(
		kgo.SeedBrokers(cluster.Addrs()...), kgo.DefaultProduceTopic("orders"),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.MetadataMinAge(50*time.Millisecond),
	)
	check(err)
	defer client.Close()
	write := func(value string) {
		check(client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr())
		fmt.Println("acknowledged:", value)
	}
	write("first")
	readUntil(ctx, cluster, "orders", "first") // a consumer sees only what is replicated

	leader, err := cluster.Leader(ctx, "orders", 0)
	check(err)
	check(cluster.Isolate(ctx, leader))
	write("second")
	check(cluster.Kill(ctx, leader))
	check(cluster.Heal(ctx))
	write("third")

	fmt.Println("in the log:", readUntil(ctx, cluster, "orders", "third"))
	// Output:
	// acknowledged: first
	// acknowledged: second
	// acknowledged: third
	// in the log: [first third]
}

// readUntil returns a topic's values from the beginning, up to the given one.
func readUntil(ctx context.Context, cluster *brokertest.Cluster, topic, last string) (values []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(50*time.Millisecond))
	check(err)
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		for record := range fetches.RecordsAll() {
			if values = append(values, string(record.Value)); string(record.Value) == last {
				return values
			}
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
