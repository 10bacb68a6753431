package metrics

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

const (
	// So many of a node's committed offsets have series, in the order of groups' names.
	maxOffsets    = 10_000
	maxGroupBytes = 255
)

var (
	committedOffset = gauge("group_committed_offset", "A group's committed offset, on its coordinator.", "group", "topic", "partition")
	groupLag        = gauge("group_lag", "Offsets from a group's commit to the high watermark.", "group", "topic", "partition")
)

type commit struct {
	group     string
	topic     *controller.Topic
	partition int32
	offset    int64
}

func (s *scrape) groups() {
	var commits []commit
	var unfit int
	s.node.CommittedOffsets(func(group, topic string, partition int32, offset int64) {
		i, exists := slices.BinarySearchFunc(s.topics, topic, func(t *controller.Topic, name string) int { return strings.Compare(t.Name, name) })
		switch {
		case !exists || partition < 0 || int(partition) >= len(s.topics[i].Partitions):
		case len(group) > maxGroupBytes || !utf8.ValidString(group):
			unfit++
		default:
			commits = append(commits, commit{group, s.topics[i], partition, offset})
		}
	})
	slices.SortFunc(commits, func(a, b commit) int {
		return cmp.Or(strings.Compare(a.group, b.group), strings.Compare(a.topic.Name, b.topic.Name), cmp.Compare(a.partition, b.partition))
	})
	shown := min(len(commits), maxOffsets)
	s.emit(omitted, int64(len(commits)-shown+unfit), "offset")
	for _, c := range commits[:shown] {
		labels := []string{c.group, c.topic.Name, number(c.partition)}
		s.emit(committedOffset, c.offset, labels...)
		if end, known := s.highWatermark(c.topic, c.partition); known && c.offset >= 0 {
			s.emit(groupLag, max(0, end-c.offset), labels...)
		}
	}
}

// highWatermark asks the in-sync replicas of this process. A follower's trails its leader's by one fetch.
func (s *scrape) highWatermark(topic *controller.Topic, index int32) (end int64, known bool) {
	for _, n := range s.neighbors {
		p := n.Replica(controller.PartitionID{Topic: topic.ID, Index: index})
		if p != nil && slices.Contains(topic.Partitions[index].InSync, n.ID()) {
			end, known = max(end, p.Bounds().HighWatermark), true
		}
	}
	return end, known
}
