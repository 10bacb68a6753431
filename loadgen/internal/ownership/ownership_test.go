package ownership

import (
	"reflect"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

func partitions(numbers ...int32) (all []Partition) {
	for _, n := range numbers {
		all = append(all, Partition{Partition: n})
	}
	return all
}

func TestTenuresAndPauses(t *testing.T) {
	const ms = time.Millisecond
	one, two, twoAgain := Owner{1, 1}, Owner{2, 2}, Owner{2, 3}
	r := NewRecord(1)
	g := r.NewGroup(1, []int32{0}, 3)
	// Forming is no rebalance.
	g.Own(two, partitions(0, 1, 2), 0)
	g.Own(two, nil, 0)
	g.Own(one, partitions(0, 1, 2), 0)
	// Everything stops, and one partition moves.
	g.Own(one, nil, 1000*ms)
	g.Own(one, partitions(0, 1), 1125*ms)
	g.Own(two, partitions(2), 1250*ms)
	// A consumer that was replaced finds out late.
	g.Own(twoAgain, partitions(2), 2000*ms)
	g.Own(two, nil, 2500*ms)
	// A crash that nobody makes up for.
	g.Own(one, nil, 3000*ms)
	g.End(4000 * ms)
	g.Own(twoAgain, nil, 4500*ms)

	kept := []result.Tenure{{Consumer: 1, EndS: 1}, {Consumer: 1, StartS: 1.125, EndS: 3}}
	want := &result.Ownership{
		Partitions: []result.OwnedPartition{
			{Subscription: 1, Tenures: kept}, {Subscription: 1, Partition: 1, Tenures: kept},
			{Subscription: 1, Partition: 2, Tenures: []result.Tenure{{Consumer: 1, EndS: 1}, {Consumer: 2, StartS: 1.25, EndS: 2}, {Consumer: 2, StartS: 2, EndS: 4}}},
		},
		Rebalances: []result.Rebalance{
			{Subscription: 1, StartS: 1, EndS: 1.25, PauseUS: 250_000, Paused: 3, Moved: 1},
			{Subscription: 1, StartS: 2, EndS: 2, Paused: 1},
			{Subscription: 1, StartS: 3, EndS: 4, PauseUS: 1_000_000, Paused: 2, Open: true},
		},
	}
	if got := r.End(5 * time.Second); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTheRecordIsBoundedAndSaysWhatItLeftOut(t *testing.T) {
	const rebalances, longest = 300, 7
	r := NewRecord(2)
	r.NewGroup(2, []int32{0}, 10_000)
	g := r.NewGroup(1, []int32{0}, 100)
	var all []Partition
	for p := range int32(100) {
		all = append(all, Partition{Partition: p})
	}
	g.Own(Owner{1, 1}, all, 0)
	for i := 1; i <= rebalances; i++ {
		now, pause := time.Duration(i)*time.Second, time.Millisecond
		if i == longest {
			pause *= 500
		}
		g.Own(Owner{1, 1}, nil, now)
		g.Own(Owner{1, 1}, all, now+pause)
	}
	got, tenures := r.End(time.Hour), 0
	for _, p := range got.Partitions {
		if tenures += len(p.Tenures); p.Subscription == 1 && p.Tenures[len(p.Tenures)-1].EndS != got.CutAtS {
			t.Errorf("partition %d does not stop at %v", p.Partition, got.CutAtS)
		}
	}
	if len(got.Partitions) != maxRows || got.PartitionsOmitted != 10_100-maxRows || tenures > maxTenures+maxRows {
		t.Errorf("%d partitions with %d tenures, and %d omitted", len(got.Partitions), tenures, got.PartitionsOmitted)
	}
	if first := got.Rebalances[0]; len(got.Rebalances) != maxRebalances || got.RebalancesOmitted != rebalances-maxRebalances || first.StartS != longest || first.Paused != 100 {
		t.Errorf("%d rebalances and %d omitted, from %+v", len(got.Rebalances), got.RebalancesOmitted, first)
	}
}
