package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var three = []string{"1", "2", "3"}

func TestABadFaultIsRefusedWithItsCause(t *testing.T) {
	for want, c := range map[string]struct {
		fault Fault
		nodes int
	}{
		`no fault "explode"`:    {Fault{Do: "explode"}, 3},
		"cannot be negative":    {Fault{Do: Kill, For: -1}, 3},
		"kill takes no delay":   {Fault{Do: Kill, Delay: 1}, 3},
		"cut needs a peer":      {Fault{Do: Cut}, 3},
		"takes no node":         {Fault{Do: AddConsumer, Node: Leader}, 3},
		"more than the delay":   {Fault{Do: Delay, Delay: 1, Jitter: 2}, 3},
		"nor a node (1, 2, 3)":  {Fault{Do: Kill, Node: "4"}, 3},
		`"clients" is neither`:  {Fault{Do: Kill, Node: Clients}, 3},
		"at least 3 nodes":      {Fault{Do: Split}, 2},
		"at least 2 nodes":      {Fault{Do: Kill, Node: Follower}, 1},
		"has no link to itself": {Fault{Do: Cut, Peer: Leader}, 3},
	} {
		if err := c.fault.Validate(three[:c.nodes]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", c.fault, err, want)
		}
	}
}

func TestTheLinksOfAFault(t *testing.T) {
	for _, c := range []struct {
		fault         Fault
		struck, peers []string
		want          string
	}{
		{Fault{Do: Isolate}, three[:2], nil, "1>2 1>3 2>1 2>3 3>1 3>2"},
		{Fault{Do: Split}, three[:2], nil, "1>3 2>3 3>1 3>2"},
		{Fault{Do: Cut, Peer: "3", OneWay: true}, three[:1], three[2:], "1>3"},
		{Fault{Do: CutClients}, three[:1], nil, "1>clients clients>1"},
		{Fault{Do: Delay, OneWay: true}, three[:1], nil, "1>2 1>3 1>clients"},
	} {
		i := c.fault.impairment(c.struck, c.peers, three)
		var links []string
		for _, l := range i.Links {
			links = append(links, l.From+">"+l.To)
		}
		slices.Sort(links)
		if got := strings.Join(links, " "); got != c.want || i.Block != (c.fault.Do != Delay) {
			t.Errorf("%s: got %s, blocked %t; want %s", c.fault.Do, got, i.Block, c.want)
		}
	}
}

func TestRandomSchedulesAreValidRepeatableAndWithinTheirTime(t *testing.T) {
	const from, until = 2 * time.Second, 3 * time.Minute
	for seed := range uint64(60) {
		nodes := three[:1+seed%3]
		schedule := RandomSchedule(seed, from, until, Actions(), nodes)
		if !slices.Equal(schedule, RandomSchedule(seed, from, until, Actions(), nodes)) {
			t.Fatalf("seed %d gave two schedules", seed)
		}
		free, used := from, map[Action]bool{}
		for _, f := range schedule {
			if err := f.Validate(nodes); err != nil || f.At < free || f.For == 0 || f.At+f.For > until {
				t.Fatalf("seed %d: %+v: %v", seed, f, err)
			}
			free, used[f.Do] = f.At+f.For, true
		}
		if len(nodes) == 3 && len(used) != len(Actions()) {
			t.Errorf("seed %d used %d of %d actions", seed, len(used), len(Actions()))
		}
	}
}
