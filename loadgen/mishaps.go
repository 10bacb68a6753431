package loadgen

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// mishapShare of the measured phase has the mishaps, and the rest gives the last of them traffic to bite on.
const mishapShare = 0.8

type mishapKind uint8

const (
	crashing mishapKind = iota
	rebalancing
	haunting
	mishapKinds
)

// mishap is a fault of the generator's own making.
type mishap struct {
	kind         mishapKind
	at           time.Duration
	subscription int
}

// planMishaps deals the kinds in a seeded order, each to a seeded moment in a
// slice of time of its own. Rebalances come in pairs: a consumer joins a
// subscription, and one leaves it.
func planMishaps(w *Workload) []mishap {
	var plan []mishap
	for kind, n := range [mishapKinds]int{w.Crashes, w.Rebalances, w.Zombies} {
		for range n {
			plan = append(plan, mishap{kind: mishapKind(kind)})
		}
	}
	random := rand.New(rand.NewPCG(w.Seed, uint64(len(plan))))
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	subscriptions := w.Subscriptions
	if w.Pipeline != nil && w.replays() {
		subscriptions = 2 // The third stage moves no money.
	}
	var turns [mishapKinds]int
	for i := range plan {
		m := &plan[i]
		m.at = w.Warmup + time.Duration(mishapShare*float64(w.Duration)*(float64(i)+random.Float64())/float64(len(plan)))
		turn := turns[m.kind]
		if turns[m.kind]++; m.kind == rebalancing {
			turn /= 2
		}
		m.subscription = subscriptions - turn%subscriptions
	}
	return plan
}

// mishaps follows a plan through the methods that any other schedule would use.
type mishaps struct {
	group
	bitten [mishapKinds]atomic.Int64
	// rebalanced is closed when no more rebalances will be tried.
	rebalanced chan struct{}
}

func (g *Generator) startMishaps() {
	m := &g.mishaps
	var rebalances []mishap
	for _, next := range planMishaps(&g.workload) {
		if next.kind == rebalancing {
			rebalances = append(rebalances, next)
			continue
		}
		m.start(func(ctx context.Context) {
			if retry.Pause(g.loading, next.at-g.clock.now()); g.isStopped() {
				return
			}
			var err error
			if next.kind == crashing {
				err = g.CrashConsumer(ctx, next.subscription, 0)
			} else {
				_, err = g.ReviveZombie(ctx, next.subscription)
			}
			if err == nil {
				m.bitten[next.kind].Add(1)
			}
		})
	}
	m.rebalanced = make(chan struct{})
	m.start(func(ctx context.Context) {
		defer close(m.rebalanced)
		for i, next := range rebalances {
			change := g.AddConsumer
			if i%2 == 1 {
				change = g.RemoveConsumer
			}
			if retry.Pause(g.loading, next.at-g.clock.now()); g.isStopped() {
				return
			}
			waiting, cancel := context.WithTimeout(ctx, g.patience())
			err := change(waiting, next.subscription)
			if cancel(); err != nil {
				return
			}
			m.bitten[rebalancing].Add(1)
		}
	})
}

// unmetMishaps names what was asked for and never happened, without which a pass would mean less than it says.
func (g *Generator) unmetMishaps() (doubts []string) {
	w := &g.workload
	for kind, asked := range [mishapKinds]int{w.Crashes, w.Rebalances, w.Zombies} {
		if got := g.mishaps.bitten[kind].Load(); got < int64(asked) {
			doubts = append(doubts, fmt.Sprintf("Only %d of the %d %s that were asked for happened. Ask for fewer, or run for longer.",
				got, asked, [mishapKinds]string{"crashes", "rebalances", "zombies"}[kind]))
		}
	}
	if unsure := g.counts.zombies.Load() - g.counts.fenced.Load(); unsure > 0 {
		doubts = append(doubts, fmt.Sprintf("Of the zombies, %d got no refusal when they tried to commit.", unsure))
	}
	if w.Delivery == history.ExactlyOnce && w.Aborts > 0 && g.counts.doomed.Load() == 0 {
		doubts = append(doubts, "No producer aborted a transaction, although a share of aborts was asked for.")
	}
	return doubts
}
