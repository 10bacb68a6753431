package settings

import "github.com/brokerlab/brokerlab/broker/internal/vfs"

var nodeTable = []setting{
	{"auto.create.topics.enable", "", "true",
		flag(func(n *Node) *bool { return &n.AutoCreateTopics })},
	{"default.replication.factor", "", "1",
		integer(1, func(n *Node) *int64 { return &n.DefaultReplicas })},
	{"fetch.max.bytes", "", "57671680",
		integer(1024, func(n *Node) *int64 { return &n.MaxFetchBytes })},
	fetchPath(),
	{"log.cleaner.backoff.ms", "", "15000",
		long(1, func(n *Node) *int64 { return &n.CleanerBackoffMillis })},
	{"log.cleaner.dedupe.buffer.size", "", "134217728",
		long(1024, func(n *Node) *int64 { return &n.CleanerBufferBytes })},
	{"log.retention.check.interval.ms", "", "5000",
		integer(1, func(n *Node) *int64 { return &n.RetentionCheckMillis })},
	{"log.scrub.bytes.per.second", "", "67108864",
		long(1024, func(n *Node) *int64 { return &n.ScrubBytesPerSecond })},
	{"log.scrub.interval.ms", "", day,
		integer(1, func(n *Node) *int64 { return &n.ScrubMillis })},
	{"max.incremental.fetch.session.cache.slots", "", "1000",
		integer(0, func(n *Node) *int64 { return &n.FetchSessionSlots })},
	{"num.partitions", "", "1",
		integer(1, func(n *Node) *int64 { return &n.DefaultPartitions })},
	{"producer.id.expiration.ms", "", day,
		integer(1, func(n *Node) *int64 { return &n.ProducerExpiryMillis })},
	{"queued.max.request.bytes", "", "-1",
		long(-1, func(n *Node) *int64 { return &n.MaxQueuedRequestBytes })},
	{"socket.request.max.bytes", "", "104857600",
		integer(1024, func(n *Node) *int64 { return &n.MaxRequestBytes })},
}

var clusterTable = []setting{
	{"auto.leader.rebalance.enable", "", "true",
		flag(func(n *Node) *bool { return &n.RebalanceLeaders })},
	{"broker.heartbeat.interval.ms", "", "250",
		integer(1, func(n *Node) *int64 { return &n.HeartbeatMillis })},
	{"broker.session.timeout.ms", "", "3000",
		integer(100, func(n *Node) *int64 { return &n.SessionMillis })},
	{"leader.imbalance.check.interval.seconds", "", "300",
		integer(1, func(n *Node) *int64 { return &n.RebalanceCheckSeconds })},
	{"metadata.snapshot.entries", "", "1000",
		integer(1, func(n *Node) *int64 { return &n.SnapshotEntries })},
	{"replica.lag.time.max.ms", "", "10000",
		integer(100, func(n *Node) *int64 { return &n.ReplicaLagMillis })},
}

func fetchPath() setting {
	if !vfs.HasSendfile {
		return setting{"fetch.path", "", "portable", only(text, "portable")}
	}
	return setting{"fetch.path", "", "sendfile", either(text, "sendfile", "portable", func(n *Node) *bool { return &n.Sendfile })}
}
