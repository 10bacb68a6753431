package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestAFailoverOnRabbitMQ(t *testing.T) {
	testenv.NeedRabbitMQ(t)
	r := mustRun(t, quickFrom(t, "failover", "target=rabbitmq", "workload.rate=50", "require=no-loss", "faults={at: 1s, do: kill, evict: true, for: 100ms}"), result.Pass)
	if r.Messages.Acked == 0 || !slices.ContainsFunc(r.Faults, func(f result.Fault) bool { return strings.Contains(f.Text, "(leader)") }) {
		t.Errorf("got %+v and %+v", r.Messages, r.Faults)
	}
	if !slices.ContainsFunc(r.Versions, func(v result.Version) bool { return v.Name == "RabbitMQ" && v.Version != "" }) {
		t.Errorf("the versions are %+v", r.Versions)
	}
}
