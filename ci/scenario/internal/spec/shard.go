package spec

import (
	"errors"
	"fmt"
	"math"
)

// Deal is one shard's part of a workload. The cards are its topics or, if those
// are too few, each topic's partitions. Card c goes to shard c modulo Shards.
type Deal struct {
	Index, Shards int
	WholeTopics   bool
	Cards         int
}

// Of returns how many of n things fall to the shard, when they are dealt like the cards.
func (d Deal) Of(n int) int { return (n + d.Shards - 1 - d.Index) / d.Shards }

// Fraction is the shard's part of the traffic.
func (d Deal) Fraction() float64 { return float64(d.Of(d.Cards)) / float64(d.Cards) }

// Share returns the scenario of one shard. Its rate is still that of the whole
// run, whose schedule every shard follows. It expects nothing, since only the whole can be judged.
func (s Scenario) Share(index, shards int) (share Scenario, d Deal, warnings []string, err error) {
	whole := s.Workload
	d = Deal{Index: index, Shards: shards, WholeTopics: whole.Topics >= shards, Cards: whole.Topics}
	if err := s.checkSharding(d); err != nil {
		return Scenario{}, Deal{}, nil, err
	}
	share = s
	share.Expect, share.Outcome = nil, Outcome{}
	w := &share.Workload
	dealClients := func(key string, clients *int) {
		if *clients < shards {
			warnings = append(warnings, fmt.Sprintf("No two shards share a client, so workload.%s is in effect %d and not %d.", key, shards, *clients))
		}
		*clients = max(1, d.Of(*clients))
	}
	if d.WholeTopics {
		w.Topics = d.Of(whole.Topics)
	} else {
		d.Cards, w.Partitions = whole.Partitions, d.Of(whole.Partitions)
		dealClients("producers", &w.Producers)
	}
	// Outside a log, each consumer serves every topic.
	if !whole.Replays() || !d.WholeTopics && whole.Subscriptions > 0 {
		dealClients("consumers", &w.Consumers)
	}
	w.Crashes, w.Rebalances, w.Zombies = d.Of(whole.Crashes), d.Of(whole.Rebalances), d.Of(whole.Zombies)
	share.Ceiling.Rate, share.Ceiling.Bytes = s.Ceiling.Rate*d.Fraction(), int64(math.Ceil(float64(s.Ceiling.Bytes)*d.Fraction()))
	return share, d, warnings, nil
}

func (s Scenario) checkSharding(d Deal) error {
	switch w := s.Workload; {
	case s.Target.URL == "":
		return errors.New("shards need a broker that runs already; pass its URL as --target")
	case s.HasApplication() || s.UsesExisting() || s.Guest.Group != "":
		return errors.New("each shard makes topics and groups of its own, so it takes no application, existing destinations or given group; use guest.prefix")
	case w.Search:
		return errors.New("a capacity search cannot be sharded, since each rate depends on the run before; give it a rate")
	case len(s.Faults) > 0:
		return errors.New("faults cannot be sharded, since no other shard could tell on its own clock when one struck")
	case s.SeedDrawn:
		return errors.New("each shard would draw another random seed; pass a number as --seed")
	case w.isPipeline():
		return errors.New("a pipeline cannot be sharded, since its bank is one set of books")
	case w.BacklogBytes > 0:
		return errors.New("a backlog cannot be sharded, since each shard would end its load when its own part had drained")
	case d.WholeTopics:
		return nil
	case !w.Replays():
		return fmt.Errorf("outside a log each shard needs a whole topic, and there are %d for %d shards; pass --set workload.topics=%[2]d", w.Topics, d.Shards)
	case w.Partitions < d.Shards:
		return fmt.Errorf("%d shards need as many topics, or as many partitions in each, and the workload has %d and %d; pass --set workload.topics=%[1]d",
			d.Shards, w.Topics, w.Partitions)
	case w.KeyOrder == Zipf:
		return fmt.Errorf("with zipf each shard needs a whole topic, since a hot key stays in one partition; pass --set workload.topics=%d", d.Shards)
	case w.Keys > 0 && w.Keys < d.Shards:
		return fmt.Errorf("%d shards need as many keys, since one key stays in one partition, and workload.keys is %d", d.Shards, w.Keys)
	}
	return nil
}
