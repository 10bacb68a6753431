package nats

import (
	"context"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// launch returns what follows nats:// in the cluster's URL.
func launch(tb testing.TB, o testbed.Options) string {
	testenv.NeedNATS(tb)
	o.System, o.Dir, o.LogDir = "nats", tb.TempDir(), tb.TempDir()
	c, err := testbed.Launch(tb.Context(), o)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return strings.TrimPrefix(c.URL(), "nats://")
}

// system is what the driver claims under a pattern, on servers that give these levels of durability.
func system(address string, pattern client.Pattern, levels ...client.Durability) drivertest.System {
	s := drivertest.System{
		Open:    func(ctx context.Context) (client.Driver, error) { return Open(ctx, address, client.Access{}) },
		Pattern: pattern, OtherPatterns: []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub},
		Existing: pattern == client.PatternLog, Keys: true, Headers: true, Durabilities: []client.Durability{client.DurabilityNone},
	}
	if pattern != client.PatternPubSub {
		s.Durabilities = append(s.Durabilities, levels...)
		s.Idempotence, s.ByID, s.Retention, s.Expires = true, true, true, true
		s.AutoAck, s.DeadLetters, s.LengthLimit, s.Redeliveries = true, true, true, true
	}
	return s
}

func runContract(t *testing.T, address string, level client.Durability) {
	for _, pattern := range []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub} {
		t.Run(string(pattern), func(t *testing.T) {
			t.Parallel()
			drivertest.Run(t, system(address, pattern, level))
		})
	}
}

func TestContractAlone(t *testing.T) {
	t.Parallel()
	runContract(t, launch(t, testbed.Options{Durability: client.DurabilityDisk}), client.DurabilityDisk)
}

func TestContractAsCluster(t *testing.T) {
	t.Parallel()
	runContract(t, launch(t, testbed.Options{Nodes: 3}), client.DurabilityReplicated)
}
