package loadgen

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxSkewed is how many partitions have their writes counted one by one.
const maxSkewed = 1024

// partitionWrites is one meter shard's count for each partition.
type partitionWrites struct {
	topics, partitions int
	each               []writes
}

type writes struct {
	count int64
	// totalUS is not in nanoseconds, which a long backlog would overflow.
	totalUS int64
	worst   time.Duration
}

func newPartitionWrites(w *Workload) partitionWrites {
	return partitionWrites{w.Topics, w.Partitions, make([]writes, min(w.Topics*w.Partitions, maxSkewed))}
}

func (p *partitionWrites) add(at history.Position, latency time.Duration) {
	if i := int(at.Topic)*p.partitions + int(at.Partition); at.Partition >= 0 && int(at.Partition) < p.partitions && i >= 0 && i < len(p.each) {
		w := &p.each[i]
		w.count, w.totalUS, w.worst = w.count+1, w.totalUS+(latency+time.Microsecond/2).Microseconds(), max(w.worst, latency)
	}
}

// skew is nil if there is only one partition, or if the driver never said which took a message.
func (m meter) skew() *result.Skew {
	shape := &m[0].partitions
	sums, placed := make([]writes, len(shape.each)), false
	for _, s := range m {
		s.mu.Lock()
		for i, w := range s.partitions.each {
			sums[i] = writes{sums[i].count + w.count, sums[i].totalUS + w.totalUS, max(sums[i].worst, w.worst)}
			placed = placed || w.count > 0
		}
		s.mu.Unlock()
	}
	if len(sums) < 2 || !placed {
		return nil
	}
	skew := &result.Skew{Omitted: shape.topics*shape.partitions - len(sums)}
	for i, w := range sums {
		skew.Partitions = append(skew.Partitions, result.PartitionLoad{
			Topic: i / shape.partitions, Partition: i % shape.partitions,
			Writes: w.count, MeanUS: w.totalUS / max(w.count, 1), MaxUS: micros(int64(w.worst)),
		})
	}
	return skew
}
