package settings

import (
	"math"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Never is the value of flush.messages and flush.ms that asks for no sync.
const Never = math.MaxInt64

const (
	never = "9223372036854775807"
	week  = "604800000"
)

type setting struct {
	broker   string
	topic    string // empty if a topic cannot override it
	fallback string
	value    value
}

var table = []setting{
	{"log.cleanup.policy", "cleanup.policy", "delete", only(list, "delete")},
	{"compression.type", "compression.type", "producer", only(text, "producer")},
	{"log.flush.interval.messages", "flush.messages", never,
		long(1, func(n *Node) *int64 { return &n.TopicDefaults.FlushMessages })},
	{"log.flush.interval.ms", "flush.ms", never,
		long(0, func(n *Node) *int64 { return &n.TopicDefaults.FlushMillis })},
	{"message.max.bytes", "max.message.bytes", "1048588",
		integer(0, func(n *Node) *int64 { return &n.TopicDefaults.MaxMessageBytes })},
	{"log.message.timestamp.after.max.ms", "message.timestamp.after.max.ms", "3600000",
		long(0, func(n *Node) *int64 { return &n.TopicDefaults.MaxAfterMillis })},
	{"log.message.timestamp.before.max.ms", "message.timestamp.before.max.ms", never,
		long(0, func(n *Node) *int64 { return &n.TopicDefaults.MaxBeforeMillis })},
	{"log.message.timestamp.type", "message.timestamp.type", "CreateTime",
		either(text, "LogAppendTime", "CreateTime", func(n *Node) *bool { return &n.TopicDefaults.LogAppendTime })},
	{"min.insync.replicas", "min.insync.replicas", "1",
		integer(1, func(n *Node) *int64 { return &n.TopicDefaults.MinInSyncReplicas })},
	{"log.retention.bytes", "retention.bytes", "-1",
		long(-1, func(n *Node) *int64 { return &n.TopicDefaults.RetentionBytes })},
	{"log.retention.ms", "retention.ms", week,
		long(-1, func(n *Node) *int64 { return &n.TopicDefaults.RetentionMillis })},
	{"log.segment.bytes", "segment.bytes", "1073741824",
		integer(1024, func(n *Node) *int64 { return &n.TopicDefaults.SegmentBytes })},
	{"log.roll.ms", "segment.ms", week,
		long(1, func(n *Node) *int64 { return &n.TopicDefaults.SegmentMillis })},
	{"unclean.leader.election.enable", "unclean.leader.election.enable", "false",
		either(boolean, "true", "false", func(n *Node) *bool { return &n.TopicDefaults.UncleanElection })},

	{"auto.create.topics.enable", "", "true",
		either(boolean, "true", "false", func(n *Node) *bool { return &n.AutoCreateTopics })},
	{"auto.leader.rebalance.enable", "", "true",
		either(boolean, "true", "false", func(n *Node) *bool { return &n.RebalanceLeaders })},
	{"broker.heartbeat.interval.ms", "", "250",
		integer(1, func(n *Node) *int64 { return &n.HeartbeatMillis })},
	{"broker.session.timeout.ms", "", "3000",
		integer(100, func(n *Node) *int64 { return &n.SessionMillis })},
	{"default.replication.factor", "", "1",
		integer(1, func(n *Node) *int64 { return &n.DefaultReplicas })},
	{"fetch.max.bytes", "", "57671680",
		integer(1024, func(n *Node) *int64 { return &n.MaxFetchBytes })},
	fetchPath(),
	{"leader.imbalance.check.interval.seconds", "", "300",
		integer(1, func(n *Node) *int64 { return &n.RebalanceCheckSeconds })},
	{"log.retention.check.interval.ms", "", "5000",
		integer(1, func(n *Node) *int64 { return &n.RetentionCheckMillis })},
	{"metadata.snapshot.entries", "", "1000",
		integer(1, func(n *Node) *int64 { return &n.SnapshotEntries })},
	{"num.partitions", "", "1",
		integer(1, func(n *Node) *int64 { return &n.DefaultPartitions })},
	{"producer.id.expiration.ms", "", "86400000",
		integer(1, func(n *Node) *int64 { return &n.ProducerExpiryMillis })},
	{"replica.lag.time.max.ms", "", "10000",
		integer(100, func(n *Node) *int64 { return &n.ReplicaLagMillis })},
	{"socket.request.max.bytes", "", "104857600",
		integer(1024, func(n *Node) *int64 { return &n.MaxRequestBytes })},
}

func fetchPath() setting {
	if !vfs.HasSendfile {
		return setting{"fetch.path", "", "portable", only(text, "portable")}
	}
	return setting{"fetch.path", "", "sendfile", either(text, "sendfile", "portable", func(n *Node) *bool { return &n.Sendfile })}
}
