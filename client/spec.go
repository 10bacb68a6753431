package client

import (
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Spec asks for destinations, and says how to send to them.
type Spec struct {
	Pattern Pattern
	// Destinations are the names of topics, queues or channels that do not exist yet.
	Destinations []string
	// Existing means that the destinations exist already. Nothing is then created
	// or deleted, and Partitions, Replicas and Settings are found, not asked for.
	Existing bool
	// Groups are the names of consumer groups that will be joined. Unless ExistingGroups
	// is set they must be new, and Teardown deletes them. It deletes no others.
	Groups         []string
	ExistingGroups bool
	// Subscriptions name those of PatternQueue and PatternPubSub. A queue keeps
	// messages for each from Provision on. One of pub/sub has a single consumer.
	// On RabbitMQ, a queue's only subscription may have no name. The destination is
	// then a queue itself, which is sent to through the default exchange.
	Subscriptions []string
	// Queue is for PatternQueue alone.
	Queue Queue
	// Durability, if set, chooses those of the system's settings that Settings leaves open.
	Durability Durability
	// Retention, if set, is the age at which the system may drop a message.
	Retention time.Duration
	// Transactions says that transactions will be used.
	Transactions bool
	// Bundles says that a Bundler will be used. A driver that is none ignores it.
	Bundles bool
	// Partitions is per destination.
	Partitions int
	// Replicas of zero means three, or one for each node of a smaller cluster.
	Replicas int
	// Settings are the system's own, for each destination.
	Settings map[string]string
	// MaxMessageBytes is the largest key and value together that will be sent.
	MaxMessageBytes int

	Acks        Acks
	Idempotence bool
	Compression Compression
	Partitioner Partitioner
	Linger      time.Duration
	BatchBytes  int
	// FetchBytes bounds what a consumer takes from one partition at once.
	FetchBytes int
}

// Existing returns the Spec for an application's own logs, with the safest settings.
func Existing(destinations ...string) Spec {
	return Spec{
		Pattern: PatternLog, Destinations: destinations, Existing: true, ExistingGroups: true,
		Acks: AcksAll, Idempotence: true, Compression: NoCompression, Partitioner: Sticky,
		BatchBytes: 1_000_000, FetchBytes: 1 << 20,
	}
}

// Pattern is how messages reach consumers.
type Pattern string

// The patterns.
const (
	// PatternLog keeps messages in order for any number of readers.
	PatternLog Pattern = "log"
	// PatternQueue gives each message to one worker, until it is acknowledged.
	PatternQueue Pattern = "queue"
	// PatternPubSub gives each message to whoever is subscribed at the time.
	PatternPubSub Pattern = "pubsub"
)

// Durability is where a message is when its send is acknowledged, in terms that
// mean the same on every system. Empty means the system's defaults.
type Durability string

// The levels of durability.
const (
	// DurabilityNone is one node's memory.
	DurabilityNone Durability = "none"
	// DurabilityDisk is one node's disk, synced.
	DurabilityDisk Durability = "disk"
	// DurabilityReplicated is a majority of the replicas, which need not have synced.
	DurabilityReplicated Durability = "replicated"
)

// Acks is what a send waits for.
type Acks string

// The levels of acknowledgement.
const (
	AcksNone   Acks = "0"
	AcksLeader Acks = "1"
	AcksAll    Acks = "all"
)

// Compression is the codec for batches.
type Compression string

// The codecs.
const (
	NoCompression Compression = "none"
	Gzip          Compression = "gzip"
	Snappy        Compression = "snappy"
	LZ4           Compression = "lz4"
	Zstd          Compression = "zstd"
)

// Partitioner places keyless messages.
type Partitioner string

// The partitioners.
const (
	// Sticky stays on one partition for a while, which makes larger batches.
	Sticky Partitioner = "sticky"
	// RoundRobin moves to the next partition with every message.
	RoundRobin Partitioner = "round-robin"
)

// Deployment is what Provision set up, as the system itself describes it.
type Deployment struct {
	// Promise is derived from the effective settings.
	Promise history.Promise
	// PromiseUnknown means that those could not be read, and Spec.Durability did not
	// state them. Promise is then the weakest that they could give.
	PromiseUnknown bool
	// Names, if set, are what other programs must call the destinations.
	Names    []string
	Nodes    int
	Replicas int
	// Partitions is the most of any destination. Zero means as many as were asked for.
	Partitions int
	Settings   []Setting
	// ConfirmsAcks means that the system answers a Settler's Ack.
	ConfirmsAcks bool
	// ByClient lists what the driver does itself, since the system does not.
	ByClient []Feature
	// Warnings are sentences about what could not be had or learned.
	Warnings []string
	// Library is the Go module that speaks the system's protocol.
	Library string
}

// Setting is one effective setting.
type Setting struct {
	// Group is "producer", "consumer", "topic" or "broker".
	Group, Name, Value string
}

// Observations are what a driver noticed while it was used.
type Observations struct {
	// Faults may have been caused by anyone, and can excuse what a weak setting allows.
	Faults []history.Cause
	// RawBytes and CompressedBytes total the acknowledged batches before and
	// after compression. They are zero if the driver cannot tell.
	RawBytes, CompressedBytes int64
	// Throttled is for how long a quota held back at least one client, and
	// Throttles counts the replies that said so.
	Throttled time.Duration
	Throttles int64
}
