package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestAFailoverOnRedis(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"redis-sentinel", "redis-cluster"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			testenv.NeedRedis(t)
			r := mustRun(t, quickFrom(t, "failover", "target="+system, "workload.rate=50", "faults={at: 1s, do: kill, evict: true, for: 100ms}"), result.Pass)
			if r.Messages.Acked == 0 || !slices.ContainsFunc(r.Faults, func(f result.Fault) bool { return strings.Contains(f.Text, "(leader)") }) {
				t.Errorf("got %+v and %+v", r.Messages, r.Faults)
			}
		})
	}
}
