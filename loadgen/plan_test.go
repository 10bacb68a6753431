package loadgen

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestSendersTogetherTakeEveryTurnOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		topics, producers := 1+rng.IntN(300), 1+rng.IntN(8)
		taken := map[uint64]bool{}
		for _, s := range divide(topics*producers, MaxClients) {
			served := map[int]bool{}
			for n := range uint64(2 * s.count) {
				index, round, role := s.turn(n)
				if taken[index] || (round == 0 && served[role%topics]) {
					t.Fatalf("%d topics, %d producers: turn %d or topic %d comes twice", topics, producers, index, role%topics)
				}
				taken[index], served[role%topics] = true, true
			}
		}
		for index := range uint64(2 * topics * producers) {
			if !taken[index] {
				t.Fatalf("%d topics, %d producers: nobody takes turn %d", topics, producers, index)
			}
		}
	}
}

func TestEveryPartitionHasOneConsumer(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		w := Workload{Topics: 1 + rng.IntN(200), Partitions: 1 + rng.IntN(20), Subscriptions: 1 + rng.IntN(4), Consumers: 1 + rng.IntN(30)}
		owners, clients := map[history.Position]int{}, assignments(w)
		total := 0
		for _, from := range clients {
			for _, p := range from {
				owners[p]++
				total++
			}
		}
		if want := w.Topics * w.Partitions; len(owners) != want || total != want || len(clients)*w.Subscriptions > MaxClients {
			t.Fatalf("%+v: %d clients have %d partitions, %d of them distinct", w, len(clients), total, len(owners))
		}
	}
}

func TestLatenessIsBlamedOnWhoeverCausedIt(t *testing.T) {
	var b blame
	if got := b.ownLag(time.Second); got != time.Second {
		t.Errorf("late without waiting: own lag is %v, want all of it", got)
	}
	b.waited(time.Second)
	if got := b.ownLag(700 * time.Millisecond); got != 0 {
		t.Errorf("catching up after a stall: own lag is %v, want none", got)
	}
	if got := b.ownLag(3 * time.Second); got != 2*time.Second {
		t.Errorf("falling further behind after a stall: own lag is %v, want 2s", got)
	}
	b.onSchedule()
	if got := b.ownLag(time.Second); got != time.Second {
		t.Errorf("an old stall still excuses %v", time.Second-got)
	}
}
