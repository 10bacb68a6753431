package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// partitionSet holds positions without their offsets.
type partitionSet map[history.Position]struct{}

func partitionOf(p history.Position) history.Position {
	p.Offset = history.NoOffset
	return p
}

func setOf(positions []history.Position) partitionSet {
	s := partitionSet{}
	s.add(positions)
	return s
}

func (s partitionSet) has(p history.Position) bool {
	_, found := s[partitionOf(p)]
	return found
}

func (s partitionSet) add(positions []history.Position) {
	for _, p := range positions {
		s[partitionOf(p)] = struct{}{}
	}
}

func (s partitionSet) remove(positions []history.Position) {
	for _, p := range positions {
		delete(s, partitionOf(p))
	}
}

func (s partitionSet) sorted() []history.Position {
	return slices.SortedFunc(maps.Keys(s), func(a, b history.Position) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// partitions lists every partition of every destination.
func (d *driver) partitions() []history.Position {
	var all []history.Position
	for topic := range d.spec.Destinations {
		count := d.spec.Partitions
		if d.found != nil {
			count = d.found[topic]
		}
		for partition := range int32(count) {
			all = append(all, history.Position{Topic: int32(topic), Partition: partition, Offset: history.NoOffset})
		}
	}
	return all
}

// byTopic groups positions, as requests do.
func (d *driver) byTopic(positions []history.Position) map[string][]history.Position {
	grouped := map[string][]history.Position{}
	for _, p := range positions {
		topic := d.spec.Destinations[p.Topic]
		grouped[topic] = append(grouped[topic], p)
	}
	return grouped
}

func (d *driver) checkPositions(positions []history.Position) error {
	for _, p := range positions {
		if p.Topic < 0 || p.Topic >= d.visible {
			return noDestination(p.Topic, d.visible)
		}
	}
	return nil
}

func noDestination(index, count int32) error {
	return fmt.Errorf("there is no destination %d: Provision was given %d", index, count)
}
