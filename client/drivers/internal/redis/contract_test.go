package redis

import (
	"context"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// launch gives failure detectors time enough that a starved machine causes no failover.
func launch(tb testing.TB, o testbed.Options) *testbed.Cluster {
	testenv.NeedRedis(tb)
	o.Dir, o.LogDir = tb.TempDir(), tb.TempDir()
	if patient := map[string]string{"redis-sentinel": "sentinel.down-after-milliseconds", "redis-cluster": "cluster-node-timeout"}[o.System]; patient != "" {
		o.Settings = map[string]string{patient: "60000"}
	}
	c, err := testbed.Launch(tb.Context(), o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// systems returns what the driver claims under each pattern, on a server that gives these levels of durability.
func systems(url string, levels ...client.Durability) map[string]drivertest.System {
	base := drivertest.System{
		Open: func(ctx context.Context) (client.Driver, error) { return Open(ctx, url, client.Access{}) },
		Keys: true, Headers: true, Existing: true, Idempotence: true, SessionTimeout: time.Second,
		OtherPatterns: []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub},
		Durabilities:  append(levels, client.DurabilityNone),
	}
	log, lists, channels := base, base, base
	log.Pattern, log.Partitions, log.Retention, log.Expires = client.PatternLog, 2, true, true
	channels.Pattern, channels.Durabilities = client.PatternPubSub, []client.Durability{client.DurabilityNone}
	lists.Pattern, lists.AutoAck, lists.Redeliveries = client.PatternQueue, true, true
	groups := lists
	groups.Retention, groups.Expires, groups.DeadLetters, groups.ByID = true, true, true, true
	lists.Tune = func(s *client.Spec) { s.Settings = map[string]string{"structure": "list"} }
	return map[string]drivertest.System{"log": log, "groups": groups, "lists": lists, "channels": channels}
}

func runContract(t *testing.T, systems map[string]drivertest.System) {
	for name, system := range systems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivertest.Run(t, system)
		})
	}
}

func TestContractAlone(t *testing.T) {
	t.Parallel()
	c := launch(t, testbed.Options{System: "redis", Durability: client.DurabilityDisk})
	all := systems(c.URL(), client.DurabilityDisk)
	older := all["groups"]
	older.ByID, older.Open = false, func(ctx context.Context) (client.Driver, error) {
		d, err := Open(ctx, c.URL(), client.Access{})
		if err == nil {
			d.(*driver).server.version = withSequenceIDs
		}
		return d, err
	}
	all["groups with the commands of Redis 7"] = older
	runContract(t, all)
}

func TestContractUnderSentinel(t *testing.T) {
	t.Parallel()
	runContract(t, systems(launch(t, testbed.Options{System: "redis-sentinel", Nodes: 3}).URL(), client.DurabilityReplicated))
}

func TestContractAsCluster(t *testing.T) {
	t.Parallel()
	runContract(t, systems(launch(t, testbed.Options{System: "redis-cluster", Nodes: 2}).URL(), client.DurabilityReplicated))
}
