// Package spec owns what users write: scenario files, OpenMessaging Benchmark
// workload and driver files, and flags. It turns them into one Scenario with
// every default filled in and every limit checked.
package spec

import (
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/shape"
)

// FormatVersion is the version of the scenario format that this release writes.
const FormatVersion = 1

// Scenario is a resolved run.
type Scenario struct {
	Name string
	// Seed chooses the payload bytes, the random keys, the times of crashes and aborts, and random faults.
	Seed uint64
	// SeedDrawn means that another Load would give another Seed.
	SeedDrawn   bool
	Target      Target
	Workload    Workload
	Application Application
	Guest       Guest
	Ceiling     Ceiling
	Faults      []chaos.Fault
	// RandomFaults are the actions that Faults was dealt from, if it was not written.
	RandomFaults []chaos.Action
	// Require lists the guarantees demanded on top of the promise.
	Require []Requirement
	Outcome Outcome
	Expect  []Expectation
}

// Target has exactly one of System, to launch, URL, to connect to, and File.
type Target struct {
	System string
	// URL is in the form kafka://host:port,host:port and holds no credentials.
	URL string
	// File is the absolute path of a target file.
	File string
	// Login is zero without a URL. Properties is the absolute path of a Kafka client's file, from which it may have come.
	Login      login.Settings
	Properties string

	// The rest is zero beside a URL.
	Nodes int
	// Runtime and Image are empty where the choice is the target's own.
	Runtime, Image string
	// Binary is the absolute path of another build of brokerlab, which then serves the reference broker.
	Binary string
	// Settings are the broker's own, as for "serve --set".
	Settings map[string]string
	// DataLimitBytes caps what the launched nodes keep on disk.
	DataLimitBytes int64
	// idShift is how far a target file's node ids are from 1, 2, 3.
	idShift int
}

// Workload is the traffic, and the client and topic settings it is sent with.
type Workload struct {
	Pattern  string
	Delivery string
	// Durability is empty for the system's defaults.
	Durability string
	// Guard is how a pipeline's stages withstand a repeat, and Accounts is the size of its bank.
	Guard    string
	Accounts int

	Topics int
	// Partitions, Producers and Subscriptions are per topic.
	Partitions int
	// Replicas is zero for "auto": three, or one for each node of a smaller cluster.
	Replicas      int
	Producers     int
	Subscriptions int
	// Consumers is per subscription.
	Consumers int

	// Assignment is "group", "fixed" or, in a pipeline, "queue". Other patterns than those and log have none.
	// The rest of this block is zero without a group, but for the crashes and rebalances of a queue's workers.
	Assignment string
	Assignor   string
	// SessionTimeout is zero for "auto".
	SessionTimeout time.Duration
	// CommitInterval is the time between commits, of offsets or of a producer's transactions.
	CommitInterval time.Duration
	// Crashes, Rebalances and Zombies are how many the run makes happen.
	Crashes, Rebalances, Zombies int
	// Aborts is the share of the producers' transactions that they abort.
	Aborts float64

	Queueing Queueing

	// Rate is in messages a second over all topics. Zero means flat out.
	Rate float64
	// Search asks for the highest rate that holds, in place of a Rate.
	Search bool
	Pace   shape.Pace
	// BacklogBytes is what the consumers pause for, and BacklogDrain the share of it that they must catch up on.
	BacklogBytes int64
	BacklogDrain float64
	Warmup       time.Duration
	// Duration is the measured phase, which follows the warm-up.
	Duration time.Duration
	// Drain is how long to wait for progress, once the load has ended, before giving up.
	Drain time.Duration
	// MaxLag is the p99 of the generator's own lag beyond which a run is inconclusive.
	MaxLag time.Duration

	// SizeBytes is the mean where sizes vary. Sizes is nil unless they are drawn.
	SizeBytes, MaxSizeBytes int
	Sizes                   shape.Sizes
	// Compressibility is the share of each generated payload that is zeros.
	Compressibility float64
	// PayloadFile, when set, is the absolute path of a file of SizeBytes bytes.
	PayloadFile string
	// PayloadPool bounds the distinct generated bodies, unless it is zero.
	PayloadPool int
	// ReplayFile, when set, is the absolute path of a file whose lines are the messages.
	ReplayFile string
	// Keys is the number of distinct keys. Zero sends keyless messages.
	Keys int
	// KeyOrder is "round-robin", "random" or Zipf, which alone has a KeySkew.
	KeyOrder string
	KeySkew  float64

	// Acks is "0", "1" or "all".
	Acks        string
	Idempotence bool
	// Compression is "none", "gzip", "snappy", "lz4" or "zstd".
	Compression string
	// Partitioner places keyless messages: "sticky" or "round-robin".
	Partitioner string
	Linger      time.Duration
	BatchBytes  int
	// BufferBytes bounds one producer's unacknowledged messages.
	BufferBytes int
	// FetchBytes bounds what one fetch takes from one partition.
	FetchBytes int
	// TopicSettings are the broker's own per-topic settings.
	TopicSettings map[string]string
}

// Requirement is a guarantee that a user demands whatever was promised.
type Requirement string

// The requirements.
const (
	NoLoss       Requirement = "no-loss"
	NoDuplicates Requirement = "no-duplicates"
	Order        Requirement = "order"
	FreshReads   Requirement = "fresh-reads"
)

// Expectation is one line under "expect".
type Expectation struct {
	// Name is the key, which is a figure's name, such as "end_to_end_p50".
	Name string
	// The figure's unit says which bound is set: of a time, a size or a rate in messages a second.
	AtMost      time.Duration
	AtMostBytes int64
	AtLeast     float64
}
