package chaos

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The range of a random fault's duration straddles the usual failure detectors'
// timeouts, so that some faults cause an election and some heal just before one.
const (
	shortestRandomFault = 500 * time.Millisecond
	longestRandomFault  = 5 * time.Second
	longestRandomGap    = 1500 * time.Millisecond
)

// RandomSchedule returns faults of the given actions, one after another, that
// are all healed between from and until. It leaves out an action that a cluster
// of these nodes cannot take. The same arguments give the same schedule.
//
// Every fault waits until the cluster has settled, and takes at most a minority
// of three or more nodes, so a system that replicates has no excuse to lose anything.
func RandomSchedule(seed uint64, from, until time.Duration, do []Action, nodes []string) []Fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high time.Duration) time.Duration {
		return (low + time.Duration(random.Int64N(int64(high-low)+1))).Truncate(10 * time.Millisecond)
	}
	var schedule []Fault
	var deck []Action
	for at := from; until-at >= shortestRandomFault; {
		if len(deck) == 0 {
			// Dealing from a deck covers the actions sooner than drawing each afresh.
			deck = slices.DeleteFunc(slices.Clone(do), func(a Action) bool {
				return randomFault(a, len(nodes), random).Validate(nodes) != nil
			})
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if len(deck) == 0 {
			break
		}
		f := randomFault(deck[0], len(nodes), random)
		f.At, f.For, f.Settled = at, between(shortestRandomFault, min(longestRandomFault, until-at)), true
		schedule, deck = append(schedule, f), deck[1:]
		at += f.For + between(shortestRandomFault, longestRandomGap)
	}
	return schedule
}

func randomFault(a Action, nodes int, random *rand.Rand) Fault {
	f, t := Fault{Do: a}, a.traits()
	if !t.layer.OfWorkload() && t.layer != ProtocolLayer && a != RollingRestart {
		// A leader's failure has the most ways to go wrong.
		roles := []Selector{Leader, Leader, Controller, Random}
		f.Node = roles[random.IntN(len(roles))]
	}
	if t.needs&peerKey != 0 {
		f.Peer, f.OneWay = Random, random.IntN(2) == 0
	}
	switch a {
	case Delay:
		f.Delay = time.Duration(20+random.IntN(280)) * time.Millisecond
		f.Jitter = f.Delay / 2
	case SlowSync:
		f.Delay = time.Duration(50+random.IntN(450)) * time.Millisecond
	case SlowConsumer:
		f.Delay = time.Duration(1+random.IntN(5)) * time.Millisecond
	case Throttle:
		f.BytesPerSecond = int64(64+random.IntN(960)) << 10
	case DropReply, RepeatRequest:
		f.Count = 1 + random.IntN(2*nodes)
	default:
	}
	return f
}
