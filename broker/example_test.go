package broker_test

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker"
)

func ExampleStart() {
	b, err := broker.Start(context.Background(), broker.Config{Listen: "127.0.0.1:0", Settings: map[string]string{"flush.messages": "1"}})
	if err != nil {
		panic(err)
	}
	defer func() { _ = b.Close() }()

	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.AllowAutoTopicCreation(), kgo.ConsumeTopics("greetings"))
	if err != nil {
		panic(err)
	}
	defer client.Close()

	ctx := context.Background()
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "greetings", Value: []byte("hello")}).FirstErr(); err != nil {
		panic(err)
	}
	for record := range client.PollFetches(ctx).RecordsAll() {
		fmt.Println(record.Offset, string(record.Value))
	}
	// Output: 0 hello
}
