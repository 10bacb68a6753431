package metrics

import (
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
)

// So many of a node's topics and led partitions have series of their own, in the order of names.
const (
	maxTopics     = 2_000
	maxPartitions = 10_000
)

var (
	replicas        = gauge("replicas", "Replicas that the node holds.")
	offlineReplicas = gauge("offline_replicas", "Replicas of the node that a storage failure has taken out of service.")
	ledPartitions   = gauge("led_partitions", "Partitions that the node leads.")
	underReplicated = gauge("under_replicated_partitions", "Led partitions of which a replica is out of sync.")
	underMinimum    = gauge("under_min_isr_partitions", "Led partitions with too few replicas in sync to commit.")
	leaderless      = gauge("leaderless_partitions", "The cluster's partitions that have no leader.")
	logBytes        = gauge("log_bytes", "Size of the node's logs.")

	topicRecordsIn = counter("topic_records_in_total", "Records appended as leader.", "topic")
	topicBytesIn   = counter("topic_bytes_in_total", "Bytes of batches appended as leader.", "topic")
	topicLogBytes  = gauge("topic_log_bytes", "Size of the node's replicas of a topic.", "topic")

	highWatermark  = gauge("partition_high_watermark", "End of what consumers can read in a led partition.", "topic", "partition")
	inSyncReplicas = gauge("partition_in_sync_replicas", "In-sync replicas of a led partition.", "topic", "partition")
)

// logTotals cover every partition, whether or not it has series of its own.
type logTotals struct {
	topics, replicas, offline, bytes               int64
	led, underReplicated, underMinimum, leaderless int64
}

func (s *scrape) logs() {
	var total logTotals
	for _, topic := range s.topics {
		s.topic(topic, &total)
	}
	s.emit(replicas, total.replicas)
	s.emit(offlineReplicas, total.offline)
	s.emit(logBytes, total.bytes)
	s.emit(ledPartitions, total.led)
	s.emit(underReplicated, total.underReplicated)
	s.emit(underMinimum, total.underMinimum)
	s.emit(leaderless, total.leaderless)
	s.emit(omitted, max(0, total.topics-maxTopics), "topic")
	s.emit(omitted, max(0, total.led-maxPartitions), "partition")
}

func (s *scrape) topic(topic *controller.Topic, total *logTotals) {
	var held, size, recordsIn, bytesIn int64
	for i, state := range topic.Partitions {
		total.leaderless += oneIf(state.Leader == controller.NoLeader)
		p := s.node.Replica(controller.PartitionID{Topic: topic.ID, Index: int32(i)})
		if p == nil {
			continue
		}
		records, bytes := p.Appended()
		held, size, recordsIn, bytesIn = held+1, size+p.Size(), recordsIn+records, bytesIn+bytes
		total.offline += oneIf(p.Err() != nil)
		if state.Leader == s.node.ID() {
			s.ledPartition(topic, p, total)
		}
	}
	if held == 0 {
		return
	}
	total.topics, total.replicas, total.bytes = total.topics+1, total.replicas+held, total.bytes+size
	if total.topics <= maxTopics {
		s.emit(topicRecordsIn, recordsIn, topic.Name)
		s.emit(topicBytesIn, bytesIn, topic.Name)
		s.emit(topicLogBytes, size, topic.Name)
	}
}

func (s *scrape) ledPartition(topic *controller.Topic, p *partition.Partition, total *logTotals) {
	state := topic.Partitions[p.ID.Index]
	total.led++
	total.underReplicated += oneIf(len(state.InSync) < len(state.Replicas))
	total.underMinimum += oneIf(len(state.InSync) < topic.Quorum())
	if total.led <= maxPartitions {
		s.emit(highWatermark, p.Bounds().HighWatermark, topic.Name, number(p.ID.Index))
		s.emit(inSyncReplicas, int64(len(state.InSync)), topic.Name, number(p.ID.Index))
	}
}
