package rabbitmq

import (
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func launch(tb testing.TB) []string {
	testenv.NeedRabbitMQ(tb)
	cluster, err := testbed.Launch(tb.Context(), testbed.Options{System: "rabbitmq", Dir: tb.TempDir(), LogDir: tb.TempDir()})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			tb.Error(err)
		}
	})
	return cluster.Addresses()
}
