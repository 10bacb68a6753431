package scenario

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

func TestUnknownOutcomesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	cluster := launch(t, "reference", 1)
	tests := map[string]func(*testing.T){}
	for _, name := range []string{"at-most-once", "exactly-once", "bank"} {
		tests[name] = func(t *testing.T) {
			s := shortForm(t, name, cluster, "workload.crashes=0", "workload.rebalances=0", "workload.duration=2s", "workload.commit_interval=20ms")
			// A zombie whose refusal is lost would rightly leave the run inconclusive.
			s.spec.Workload.Zombies = 0
			s.open = losesAnswers.open
			r := mustRun(t, s, result.Pass)
			if r.Groups.Commits.Unknown == 0 && (r.Transactions == nil || r.Transactions.Unknown == 0 || r.Messages.Uncommitted == 0) {
				t.Errorf("nothing was unknown: %+v, %+v", r.Groups, r.Transactions)
			}
		}
	}
	sideBySide(t, tests)
}

// during holds the drain back until do has returned, and then ends the load.
func during(t *testing.T, s *Scenario, do func(context.Context, *loadgen.Generator) error) *Scenario {
	s.schedule = func(ctx context.Context, g *loadgen.Generator) {
		defer g.Stop()
		defer g.BeginFault("the schedule ran", history.OtherFault)()
		if err := errors.Join(traffic(ctx, g), do(ctx, g), traffic(ctx, g)); err != nil {
			t.Error(err)
		}
	}
	return s
}

// traffic waits for some more messages to get all the way through.
func traffic(ctx context.Context, g *loadgen.Generator) error {
	for from := g.Progress(); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if p := g.Progress(); p.Acked > from.Acked+50 && p.Received > from.Received+50 {
			break
		}
	}
	return ctx.Err()
}

var undisturbed = []string{"workload.crashes=0", "workload.rebalances=0", "workload.duration=2m", "workload.rate=200"}

func TestAScheduleCanCrashSlowAddAndRemoveConsumers(t *testing.T) {
	t.Parallel()
	s := shortForm(t, "at-least-once", launch(t, "reference", 1), slices.Concat(undisturbed, []string{"workload.consumers=1", "workload.topics=2"})...)
	r := mustRun(t, during(t, s, func(ctx context.Context, g *loadgen.Generator) error {
		if _, err := g.ReviveZombie(ctx, 1); !errors.Is(err, errors.ErrUnsupported) || g.RemoveConsumer(ctx, 1) == nil || g.AddConsumer(ctx, 2) == nil {
			t.Error("a zombie without transactions, the last consumer's removal or a missing subscription was accepted")
		}
		restore, err := g.SlowConsumers(1, 1, 20*time.Millisecond)
		if err != nil {
			return err
		}
		defer restore()
		return errors.Join(g.AddConsumer(ctx, 1), g.CrashConsumer(ctx, 1, 0), g.RemoveConsumer(ctx, 1))
	}), result.Pass)

	var texts []string
	for _, f := range r.Faults {
		texts = append(texts, f.Text)
	}
	for _, want := range []string{"took 20ms over each message", "joined subscription 1", "of subscription 1 crashed", "left subscription 1"} {
		if !hasSentence(texts, want) {
			t.Errorf("no fault says %q: %q", want, texts)
		}
	}
	if !slices.Equal(found(r), []string{"repeated-processing"}) || r.Latency.EndToEnd.Max < 20_000 {
		t.Errorf("found %q, and the longest latency is %d µs", found(r), r.Latency.EndToEnd.Max)
	}
}

func TestWorkloadsFinishThroughAFailoverOfEveryNode(t *testing.T) {
	t.Parallel()
	cluster := launch(t, "reference", 3)
	names := []string{"at-most-once", "at-least-once", "exactly-once", "bank"}
	loaded, healed := make(chan struct{}, len(names)), make(chan struct{})
	tests := map[string]func(*testing.T){"faults": func(t *testing.T) {
		defer close(healed)
		for range names {
			select {
			case <-loaded:
			case <-time.After(2 * time.Minute):
				t.Fatal("a load never began")
			}
		}
		for _, node := range cluster.Nodes() {
			if err := errors.Join(cluster.Kill(t.Context(), node), cluster.Start(t.Context(), node)); err != nil {
				t.Error(err)
			}
		}
	}}
	for _, name := range names {
		tests[name] = func(t *testing.T) {
			s := during(t, shortForm(t, name, cluster, undisturbed...), func(_ context.Context, g *loadgen.Generator) error {
				defer g.BeginFault("each node was killed in turn", history.NodeStop, history.Failover)()
				loaded <- struct{}{}
				<-healed
				return nil
			})
			if r := mustRun(t, s, result.Pass); name == "bank" && r.Bank.AppliedOnce+r.Bank.Declined != r.Bank.Transfers {
				t.Errorf("got %+v", r.Bank)
			}
		}
	}
	sideBySide(t, tests)
}
