// Command go is a service for brokerlab to test: it reads orders, and writes an
// invoice for each. It uses nothing of brokerlab's.
//
//	brokerlab run failover --app 'go run ./examples/go' --instances 2 --kills 4
//
// With -commit-first it commits before it has processed, and loses orders when it is killed.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// databaseTime stands for the work on one batch.
const databaseTime = 100 * time.Millisecond

func main() {
	commitFirst := flag.Bool("commit-first", false, "make the classic mistake")
	flag.Parse()
	log.SetFlags(0)
	if err := serve(*commitFirst); err != nil {
		log.Fatal(err)
	}
}

func serve(commitFirst bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(os.Getenv("BROKERLAB_BROKERS"), ",")...),
		kgo.ConsumeTopics(os.Getenv("BROKERLAB_INPUT")),
		kgo.DefaultProduceTopic(os.Getenv("BROKERLAB_OUTPUT")),
		kgo.ConsumerGroup(os.Getenv("BROKERLAB_GROUP")),
		// With an id of its own, a restarted instance gets its partitions back at once.
		kgo.InstanceID("invoicer-"+os.Getenv("BROKERLAB_INSTANCE")),
		kgo.SessionTimeout(6*time.Second), kgo.HeartbeatInterval(500*time.Millisecond), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, gained map[string][]int32) { log.Println("assigned", gained) }),
	)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()

	for ctx.Err() == nil {
		orders := client.PollRecords(ctx, 500).Records()
		if commitFirst {
			commit(ctx, client, orders)
		}
		// An order whose invoice failed must come again, so nothing after it may be committed.
		if err := invoice(ctx, client, orders); err != nil && ctx.Err() == nil {
			return err
		} else if err == nil && !commitFirst {
			commit(ctx, client, orders)
		}
		client.AllowRebalance()
	}
	return nil
}

// invoice returns once the broker has acknowledged every invoice.
func invoice(ctx context.Context, client *kgo.Client, orders []*kgo.Record) error {
	var invoices []*kgo.Record
	for _, record := range orders {
		var order struct{ ID string }
		if err := json.Unmarshal(record.Value, &order); err != nil {
			log.Println("skipping what is no order:", err)
			continue
		}
		invoices = append(invoices, &kgo.Record{Key: record.Key, Value: fmt.Appendf(nil, `{"id":%q,"status":"invoiced"}`, order.ID)})
	}
	time.Sleep(databaseTime)
	return client.ProduceSync(ctx, invoices...).FirstErr()
}

func commit(ctx context.Context, client *kgo.Client, orders []*kgo.Record) {
	if err := client.CommitRecords(ctx, orders...); err != nil && ctx.Err() == nil {
		log.Println("the commit failed, so these orders may come again:", err)
	}
}
