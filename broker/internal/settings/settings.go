// Package settings owns the names, defaults and legal values of everything that
// can be configured on a node or a topic.
package settings

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Node holds the effective settings of a node.
type Node struct {
	TopicDefaults        Topic
	AutoCreateTopics     bool
	DefaultPartitions    int64
	DefaultReplicas      int64
	Sendfile             bool
	MaxFetchBytes        int64
	MaxRequestBytes      int64
	RetentionCheckMillis int64
	ProducerExpiryMillis int64
	CleanerBackoffMillis int64
	CleanerBufferBytes   int64
	FetchSessionSlots    int64
	ScrubMillis          int64
	ScrubBytesPerSecond  int64
	// MaxQueuedRequestBytes is not positive if it was left to the broker.
	MaxQueuedRequestBytes int64

	Groups       Groups
	Transactions Transactions

	SessionMillis, HeartbeatMillis int64
	ReplicaLagMillis               int64
	RebalanceLeaders               bool
	RebalanceCheckSeconds          int64
	SnapshotEntries                int64

	given map[string]string // by setting.name
}

// Parse resolves a node's settings. A topic's spelling sets the default for all topics.
func Parse(given map[string]string) (*Node, error) {
	n := &Node{given: map[string]string{}}
	for _, s := range table {
		if err := s.value.set(n, s.fallback); err != nil {
			return nil, fmt.Errorf("default of %s: %w", s.name(), err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(table, func(s setting) bool { return name != "" && (name == s.broker || name == s.topic) })
		if i < 0 {
			return nil, fmt.Errorf("unknown setting %q%s", name, suggest(name, true))
		}
		s, text := table[i], strings.TrimSpace(given[name])
		if earlier, twice := n.given[s.name()]; twice && earlier != text {
			return nil, fmt.Errorf("%s and %s are one setting, with two different values", s.broker, s.topic)
		}
		if err := s.value.set(n, text); err != nil {
			return nil, fmt.Errorf("setting %s=%q: %w", name, text, err)
		}
		n.given[s.name()] = text
	}
	if err := n.check(); err != nil {
		return nil, err
	}
	return n, nil
}

// check refuses settings that contradict each other.
func (n *Node) check() error {
	if n.HeartbeatMillis*2 > n.SessionMillis {
		return fmt.Errorf("broker.session.timeout.ms is %d, and must be at least twice broker.heartbeat.interval.ms, which is %d",
			n.SessionMillis, n.HeartbeatMillis)
	}
	if n.Groups.MinSessionMillis > n.Groups.MaxSessionMillis {
		return fmt.Errorf("group.min.session.timeout.ms is %d, which is above group.max.session.timeout.ms, %d",
			n.Groups.MinSessionMillis, n.Groups.MaxSessionMillis)
	}
	return n.TopicDefaults.check()
}

func (t *Topic) check() error {
	if t.MinCompactionLagMillis > t.MaxCompactionLagMillis {
		return fmt.Errorf("min.compaction.lag.ms is %d, which is above max.compaction.lag.ms, %d",
			t.MinCompactionLagMillis, t.MaxCompactionLagMillis)
	}
	return nil
}

// maxValueBytes is what the protocol's older versions can describe.
const maxValueBytes = math.MaxInt16

func tooLong(name string) error {
	return fmt.Errorf("the value of topic config %s has more than %d bytes", name, maxValueBytes)
}

// ForTopic resolves the settings of a topic that has the given overrides.
func (n *Node) ForTopic(overrides map[string]string) (Topic, error) {
	resolved := *n
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		s, err := topicSetting(name)
		if err != nil {
			return Topic{}, err
		}
		if len(overrides[name]) > maxValueBytes {
			return Topic{}, tooLong(name)
		}
		if err := s.value.set(&resolved, overrides[name]); err != nil {
			return Topic{}, fmt.Errorf("topic config %s=%q: %w", name, overrides[name], err)
		}
	}
	return resolved.TopicDefaults, resolved.TopicDefaults.check()
}

// Millis converts a setting in milliseconds. One that stands for never becomes some centuries.
func Millis(n int64) time.Duration {
	return time.Duration(min(n, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
