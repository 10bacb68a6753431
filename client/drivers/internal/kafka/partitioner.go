package kafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
)

// maxStickyBytes moves on often enough that a slow run still uses every partition.
const maxStickyBytes = 64 << 10

// newPartitioner hashes keys as Kafka's Java client does, whatever is chosen
// for keyless messages. Those start at each topic's firstTurn.
func newPartitioner(keyless client.Partitioner, batchBytes int, firstTurn func(topic string) int) kgo.Partitioner {
	stay := min(batchBytes, maxStickyBytes)
	if keyless == client.RoundRobin {
		stay = 0
	}
	return kgo.BasicConsistentPartitioner(func(topic string) func(*kgo.Record, int) int {
		byKey := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
		// Turns are taken in order, and not at random, so that a run can be repeated.
		turn, bytes := firstTurn(topic), 0
		return func(r *kgo.Record, partitions int) int {
			if r.Key != nil {
				return byKey.Partition(r, partitions)
			}
			partition := turn % partitions
			if bytes += len(r.Value); bytes >= stay {
				turn, bytes = partition+1, 0
			}
			return partition
		}
	})
}

// stagger starts each producer of a topic one partition on from the last. Equal
// producers that started together would stay together, and load one partition,
// one leader and one consumer at a time.
type stagger struct {
	mu      sync.Mutex
	started map[string]int
}

func (s *stagger) firstTurn(topic string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started == nil {
		s.started = map[string]int{}
	}
	s.started[topic]++
	return s.started[topic] - 1
}
