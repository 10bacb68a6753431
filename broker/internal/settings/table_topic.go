package settings

// Topic holds the effective settings of one topic.
type Topic struct {
	SegmentBytes, SegmentMillis     int64
	RetentionBytes, RetentionMillis int64
	FlushMessages, FlushMillis      int64
	MinInSyncReplicas               int64
	UncleanElection                 bool
	MaxMessageBytes                 int64
	LogAppendTime                   bool
	MaxBeforeMillis, MaxAfterMillis int64
	Compression                     Compression

	// Delete and Compact are the parts of cleanup.policy. With neither, everything is kept.
	Delete, Compact                                bool
	DeleteRetentionMillis                          int64
	MinCleanableRatio                              float64
	MinCompactionLagMillis, MaxCompactionLagMillis int64
}

// Compression is ProducerCompression, or a codec numbered as in a batch's attributes.
type Compression int8

// ProducerCompression keeps the codec that a batch arrives with.
const ProducerCompression Compression = -1

var topicTable = []setting{
	{"log.cleanup.policy", "cleanup.policy", "delete", cleanupPolicy()},
	{"compression.type", "compression.type", "producer",
		oneOf([]string{"producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"},
			func(n *Node, i int) { n.TopicDefaults.Compression = ProducerCompression + Compression(i) })},
	{"log.cleaner.delete.retention.ms", "delete.retention.ms", day,
		long(0, func(n *Node) *int64 { return &n.TopicDefaults.DeleteRetentionMillis })},
	{"log.cleaner.min.cleanable.ratio", "min.cleanable.dirty.ratio", "0.5",
		ratio(func(n *Node) *float64 { return &n.TopicDefaults.MinCleanableRatio })},
	{"log.cleaner.min.compaction.lag.ms", "min.compaction.lag.ms", "0",
		long(0, func(n *Node) *int64 { return &n.TopicDefaults.MinCompactionLagMillis })},
	{"log.cleaner.max.compaction.lag.ms", "max.compaction.lag.ms", never,
		long(1, func(n *Node) *int64 { return &n.TopicDefaults.MaxCompactionLagMillis })},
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
		flag(func(n *Node) *bool { return &n.TopicDefaults.UncleanElection })},
}
