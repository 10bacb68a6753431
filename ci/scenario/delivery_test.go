package scenario

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// launch starts a system for several runs to share.
func launch(t *testing.T, system string, nodes int) *testbed.Cluster {
	t.Helper()
	options := testbed.Options{System: system, Nodes: nodes, Dir: t.TempDir(), LogDir: t.TempDir(), QuickStart: true}
	if system == "reference" {
		options.Binary = testenv.Binary(t)
	}
	cluster, err := testbed.Launch(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

// shortForm is a built-in scenario with less of everything, on a system that is running.
func shortForm(t *testing.T, name string, cluster *testbed.Cluster, settings ...string) *Scenario {
	t.Helper()
	short := []string{"target=" + cluster.URL(), "workload.rate=500", "workload.partitions=3", "workload.consumers=2", "workload.session_timeout=1s"}
	return quickFrom(t, name, slices.Concat(short, settings)...)
}

// found lists the kinds of anomaly that a run met.
func found(r *result.Run) (kinds []string) {
	for _, a := range r.Anomalies {
		if a.Count > 0 {
			kinds = append(kinds, a.Kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// sideBySide runs subtests at once whatever the limit on parallel tests, since they mostly wait.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	done := make(chan bool)
	for name, test := range tests {
		go func() { done <- t.Run(name, test) }()
	}
	for range tests {
		<-done
	}
}

func TestDeliveryModesOnTheReferenceBroker(t *testing.T) {
	t.Parallel()
	showTextbookResults(t, launch(t, "reference", 1))
}

func TestDeliveryModesOnApacheKafka(t *testing.T) {
	testenv.NeedKafka(t)
	showTextbookResults(t, launch(t, "kafka", 1))
}

func showTextbookResults(t *testing.T, cluster *testbed.Cluster) {
	mode := func(name string, want []string, settings ...string) func(*testing.T) {
		return func(t *testing.T) {
			r := mustRun(t, shortForm(t, name, cluster, append(settings, "workload.crashes=1")...), result.Pass)
			if g := r.Groups; !slices.Equal(found(r), want) || g.Crashes != 1 || g.Rebalances < 2 || g.Probes == 0 {
				t.Errorf("found %q with %+v, want %q", found(r), g, want)
			}
			if x := r.Transactions; (x != nil) != (name == "exactly-once") || x != nil && (x.Committed == 0 || x.Aborted < 3 || x.Fenced != 1) {
				t.Errorf("the transactions are %+v", x)
			}
			if timed := r.Latency.EndToEnd.Count; name != "at-most-once" && timed != 500 {
				t.Errorf("%d deliveries were timed, want each of the 500 once", timed)
			}
		}
	}
	// gain is the sign of the change in the bank's money.
	bank := func(setting string, gain int64, want ...string) func(*testing.T) {
		return func(t *testing.T) {
			r := mustRun(t, shortForm(t, "bank", cluster, setting, "workload.crashes=2"), result.Pass)
			b := r.Bank
			if !slices.Equal(found(r), want) || min(max(b.Closing-b.Opening, -1), 1) != gain || (b.Lost > 0) != (gain < 0) || (b.Repeated > 0) != (gain > 0) {
				t.Errorf("found %q with %+v, want %q", found(r), b, want)
			}
			// A guard that met no repeat has proved nothing.
			if b.Transfers != 500 || b.LowestBalance < 0 || gain >= 0 && r.Groups.Redelivered == 0 {
				t.Errorf("got %+v and %+v", b, r.Groups)
			}
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"at most once loses":                 mode("at-most-once", []string{"lost-processing"}),
		"at least once repeats":              mode("at-least-once", []string{"repeated-processing"}, "workload.assignor=cooperative-sticky"),
		"exactly once does neither":          mode("exactly-once", nil, "workload.aborts=40%", "workload.commit_interval=20ms"),
		"a bank loses money at most once":    bank("workload.delivery=at-most-once", -1, "broken-invariant", "lost-processing"),
		"a bank makes money at least once":   bank("workload.delivery=at-least-once", 1, "broken-invariant", "repeated-processing"),
		"a bank is exact if idempotent":      bank("workload.guard=idempotent", 0),
		"a bank is exact with deduplication": bank("workload.guard=deduplication", 0),
		"a bank is exact with transactions":  bank("workload.guard=transactions", 0),
	})
}
