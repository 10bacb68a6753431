package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

var patterns = []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub}

func system(seeds []string, pattern client.Pattern) drivertest.System {
	log := pattern == client.PatternLog
	levels := []client.Durability{client.DurabilityNone, client.DurabilityDisk}
	if len(seeds) > 1 {
		levels = append(levels, client.DurabilityReplicated)
	}
	return drivertest.System{
		Open:    func(ctx context.Context) (client.Driver, error) { return Open(ctx, seeds, client.Access{}) },
		Pattern: pattern, OtherPatterns: patterns, Partitions: 2, Keys: true, Headers: true, Existing: pattern != client.PatternQueue, Idempotence: true,
		Groups: log, Transactions: log, SessionTimeout: time.Second,
		Durabilities: levels, Retention: true, AutoAck: true, DeadLetters: true, Redeliveries: true,
	}
}

func runContract(t *testing.T, seeds []string, expires bool) {
	for _, pattern := range patterns {
		t.Run(string(pattern), func(t *testing.T) {
			t.Parallel()
			claims := system(seeds, pattern)
			claims.Expires = expires
			drivertest.Run(t, claims)
		})
	}
}

func TestContractOnTheReferenceBroker(t *testing.T) {
	runContract(t, cluster(t).Addrs(), true)
}

func TestTransactionsInTheFirstProtocol(t *testing.T) {
	first := cluster(t, brokertest.WithNodes(1), brokertest.WithSettings(map[string]string{"transaction.version": "1"}))
	drivertest.RunTransactions(t, system(first.Addrs(), client.PatternLog))
}

func cluster(t testing.TB, options ...brokertest.Option) *brokertest.Cluster {
	return brokertest.New(t, append(options, brokertest.WithSettings(map[string]string{
		"group.initial.rebalance.delay.ms": "0", "group.min.session.timeout.ms": "1000",
		"offsets.topic.num.partitions": "3", "transaction.state.log.num.partitions": "3", "log.retention.check.interval.ms": "200",
	}))...)
}

func TestContractOnApacheKafka(t *testing.T) {
	testenv.NeedKafka(t)
	cluster, err := testbed.Launch(t.Context(), testbed.Options{System: "kafka", QuickStart: true, Dir: t.TempDir(), LogDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	// Kafka looks for old messages only every five minutes.
	runContract(t, cluster.Addresses(), false)
}
