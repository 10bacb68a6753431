package kafka

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
)

func TestKeysGoWhereTheJavaClientSendsThem(t *testing.T) {
	// Computed for 1,000 partitions by the murmur2 of kafka-clients 4.4.0.
	java := map[string]int{
		"":            681,
		"a":           524,
		"ab":          434,
		"abc":         107,
		"key-1":       640,
		"key-2":       702,
		"key-1000000": 810,
		"héllo wörld": 890,
	}
	for _, keyless := range []client.Partitioner{client.Sticky, client.RoundRobin} {
		p := newPartitioner(keyless, 1<<20, new(stagger).firstTurn).ForTopic("t")
		for key, want := range java {
			if got := p.Partition(&kgo.Record{Key: []byte(key)}, 1000); got != want {
				t.Errorf("%s: key %q goes to partition %d, want %d", keyless, key, got, want)
			}
		}
	}
}

func TestKeylessMessagesTakeTurns(t *testing.T) {
	for keyless, want := range map[client.Partitioner][]int{
		client.RoundRobin: {0, 1, 2, 0, 1, 2, 0},
		client.Sticky:     {0, 0, 1, 1, 2, 2, 0},
	} {
		p := newPartitioner(keyless, 200, new(stagger).firstTurn).ForTopic("t")
		var got []int
		for range want {
			got = append(got, p.Partition(&kgo.Record{Value: make([]byte, 100)}, 3))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", keyless, got, want)
		}
	}
}

func TestEqualProducersLoadEveryPartitionAtOnce(t *testing.T) {
	const producers, partitions = 8, 4
	for _, keyless := range []client.Partitioner{client.Sticky, client.RoundRobin} {
		var s stagger
		topics := map[string][]kgo.TopicPartitioner{}
		for range producers {
			for _, topic := range []string{"a", "b"} {
				topics[topic] = append(topics[topic], newPartitioner(keyless, 300, s.firstTurn).ForTopic(topic))
			}
		}
		for topic, all := range topics {
			for round := range 20 {
				got := make([]int, partitions)
				for _, p := range all {
					got[p.Partition(&kgo.Record{Value: make([]byte, 100)}, partitions)]++
				}
				if slices.Max(got) != producers/partitions {
					t.Fatalf("%s: in round %d the partitions of %s got %v", keyless, round, topic, got)
				}
			}
		}
	}
}
