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

func system(seeds []string) drivertest.System {
	return drivertest.System{
		Open:    func(ctx context.Context) (client.Driver, error) { return Open(ctx, seeds) },
		Pattern: client.PatternLog, Partitions: 2, Keys: true, Headers: true, Existing: true, Idempotence: true,
		Groups: true, Transactions: true, SessionTimeout: time.Second,
	}
}

func TestContractOnTheReferenceBroker(t *testing.T) {
	drivertest.Run(t, system(cluster(t).Addrs()))
}

func TestTransactionsInTheFirstProtocol(t *testing.T) {
	first := cluster(t, brokertest.WithNodes(1), brokertest.WithSettings(map[string]string{"transaction.version": "1"}))
	drivertest.RunTransactions(t, system(first.Addrs()))
}

func cluster(t testing.TB, options ...brokertest.Option) *brokertest.Cluster {
	return brokertest.New(t, append(options, brokertest.WithSettings(map[string]string{
		"group.initial.rebalance.delay.ms": "0", "group.min.session.timeout.ms": "1000",
		"offsets.topic.num.partitions": "3", "transaction.state.log.num.partitions": "3",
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
	drivertest.Run(t, system(cluster.Addresses()))
}
