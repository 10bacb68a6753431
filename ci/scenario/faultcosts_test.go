package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

func TestEachScheduledFaultIsListedOnceWithWhatWasChargedToIt(t *testing.T) {
	const s = time.Second
	origin := time.Now()
	record := func(f chaos.Fault, began time.Duration, nodes ...string) chaos.Record {
		return chaos.Record{Fault: f, Nodes: nodes, Began: origin.Add(began), Lifted: origin.Add(began + f.For), Healed: origin.Add(began + f.For + s)}
	}
	kill := chaos.Fault{Do: chaos.Kill, Node: "2", For: s}
	records := []chaos.Record{
		{Fault: kill, Err: errors.New("no leader")},
		record(kill, 2*s, "2"), record(chaos.Fault{Do: chaos.AddConsumer, Count: 2, For: 3 * s}, 3*s), record(kill, 8*s, "2"),
	}
	var got []string
	for _, f := range faultsOf(records, origin, []linearizability.Fault{
		{Cause: history.NodeStop, Text: "kill node 2", Start: 2*s - 999, Lost: 5},
		{Cause: history.Rebalance, Text: "consumer 2 joined", Start: 3 * s, Repeated: 1},
		{Cause: history.Rebalance, Text: "consumer 3 joined", Start: 3 * s, Repeated: 2},
		{Cause: history.Rebalance, Text: "consumer 4 joined", Start: 5 * s, End: 5 * s, Repeated: 40},
		{Cause: history.Rebalance, Text: "consumer 4 left", Start: 6 * s, Repeated: 4},
		{Cause: history.NodeStop, Text: "kill node 2", Start: 8 * s, Lost: 7},
	}) {
		line := fmt.Sprint(f.Text, " ", f.StartS, f.EndS, f.Lost, f.Repeated)
		if f.Scheduled != nil {
			line += ";" + f.Scheduled.Error
		}
		got = append(got, line)
	}
	want := []string{"kill node 2 2 4 5 0;", "add-consumer ×2 3 7 0 7;", "consumer 4 joined 5 5 0 40", "kill node 2 8 10 7 0;", "kill 2 0 0 0 0;no leader"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestACrashShowsInTheOwnersAndTheBacklogOfItsStage(t *testing.T) {
	t.Parallel()
	const down = time.Second
	s := shortForm(t, "bank", launch(t, "reference", 1), slices.Concat(undisturbed, []string{"workload.consumers=1", "workload.zombies=0"})...)
	r := mustRun(t, during(t, s, func(ctx context.Context, g *loadgen.Generator) error {
		defer time.Sleep(down)
		return g.CrashConsumer(ctx, 2, down)
	}), result.Pass)

	if !slices.ContainsFunc(r.Ownership.Rebalances, func(b result.Rebalance) bool {
		return b.Subscription == 2 && b.Paused == r.Load.Partitions && b.PauseUS >= down.Microseconds() && !b.Open
	}) {
		t.Errorf("the second stage has no pause of %v: %+v", down, r.Ownership.Rebalances)
	}
	waited := slices.ContainsFunc(r.Timeline, func(i result.Interval) bool { return i.Backlog[1] > 0 })
	if last := r.Timeline[len(r.Timeline)-1]; !waited || !slices.Equal(last.Backlog, []int64{0, 0, 0}) {
		t.Errorf("the second stage had a backlog: %v; the run ends with %v", waited, last.Backlog)
	}
}
