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
		p := newPartitioner(keyless, 1<<20).ForTopic("t")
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
		p := newPartitioner(keyless, 200).ForTopic("t")
		var got []int
		for range want {
			got = append(got, p.Partition(&kgo.Record{Value: make([]byte, 100)}, 3))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", keyless, got, want)
		}
	}
}
