package settings

import "github.com/twmb/franz-go/pkg/kmsg"

// Transactions holds the settings of transactions.
type Transactions struct {
	// Version is the level of the feature transaction.version, 1 or 2.
	Version           int64
	MaxTimeoutMillis  int64
	IDExpiryMillis    int64
	MinInSyncReplicas int64
	Topic             InternalTopic
}

var transactionTable = []setting{
	{"transaction.max.timeout.ms", "", "900000",
		integer(1, func(n *Node) *int64 { return &n.Transactions.MaxTimeoutMillis })},
	{"transaction.state.log.min.isr", "", "2",
		integer(1, func(n *Node) *int64 { return &n.Transactions.MinInSyncReplicas })},
	{"transaction.state.log.num.partitions", "", "50",
		integer(1, func(n *Node) *int64 { return &n.Transactions.Topic.Partitions })},
	{"transaction.state.log.replication.factor", "", "3",
		integer(1, func(n *Node) *int64 { return &n.Transactions.Topic.Replicas })},
	{"transaction.state.log.segment.bytes", "", "104857600",
		integer(1024, func(n *Node) *int64 { return &n.Transactions.Topic.SegmentBytes })},
	{"transaction.version", "", "2",
		number(kmsg.ConfigTypeShort, 1, 2, func(n *Node) *int64 { return &n.Transactions.Version })},
	{"transactional.id.expiration.ms", "", week,
		integer(1, func(n *Node) *int64 { return &n.Transactions.IDExpiryMillis })},
}
