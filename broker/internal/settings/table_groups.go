package settings

// Groups holds the settings of consumer groups and their offsets.
type Groups struct {
	MinSessionMillis, MaxSessionMillis int64
	InitialRebalanceDelayMillis        int64
	MaxSize                            int64
	OffsetsRetentionMinutes            int64
	OffsetsRetentionCheckMillis        int64
	CommitTimeoutMillis                int64
	MaxOffsetMetadataBytes             int64
	Topic                              InternalTopic
}

// InternalTopic is the shape in which a topic of the broker's own is created.
type InternalTopic struct{ Partitions, Replicas, SegmentBytes int64 }

var groupTable = []setting{
	{"group.initial.rebalance.delay.ms", "", "3000",
		integer(0, func(n *Node) *int64 { return &n.Groups.InitialRebalanceDelayMillis })},
	{"group.max.session.timeout.ms", "", "1800000",
		integer(1, func(n *Node) *int64 { return &n.Groups.MaxSessionMillis })},
	{"group.max.size", "", "2147483647",
		integer(1, func(n *Node) *int64 { return &n.Groups.MaxSize })},
	{"group.min.session.timeout.ms", "", "6000",
		integer(1, func(n *Node) *int64 { return &n.Groups.MinSessionMillis })},
	{"offset.metadata.max.bytes", "", "4096",
		integer(0, func(n *Node) *int64 { return &n.Groups.MaxOffsetMetadataBytes })},
	{"offsets.commit.timeout.ms", "", "5000",
		integer(1, func(n *Node) *int64 { return &n.Groups.CommitTimeoutMillis })},
	{"offsets.retention.check.interval.ms", "", "600000",
		long(1, func(n *Node) *int64 { return &n.Groups.OffsetsRetentionCheckMillis })},
	{"offsets.retention.minutes", "", "10080",
		integer(1, func(n *Node) *int64 { return &n.Groups.OffsetsRetentionMinutes })},
	{"offsets.topic.num.partitions", "", "50",
		integer(1, func(n *Node) *int64 { return &n.Groups.Topic.Partitions })},
	{"offsets.topic.replication.factor", "", "3",
		integer(1, func(n *Node) *int64 { return &n.Groups.Topic.Replicas })},
	{"offsets.topic.segment.bytes", "", "104857600",
		integer(1024, func(n *Node) *int64 { return &n.Groups.Topic.SegmentBytes })},
}
