package history

import "strings"

// Cause is a class of fault that a weak setting does not withstand.
type Cause uint8

// The causes.
const (
	// Resend means that a client may have sent a request again.
	Resend Cause = iota + 1
	// Failover means that a partition changed its leader.
	Failover
	// PowerCut means that writes which were not yet synced were discarded.
	PowerCut
	// ConsumerCrash means that a consumer died. A Crashed event implies it.
	ConsumerCrash
	// Rebalance means that a consumer lost a partition. A Revoked event implies it.
	Rebalance
	// FailedCommit means that a consumer could not be sure of storing its
	// progress. An OffsetCommit that is not OK implies it.
	FailedCommit
	// ProducerCrash means that a producer died.
	ProducerCrash
	// NodeStop means that a node was killed or stopped.
	NodeStop
	// Pause means that a node stood still, and then went on.
	Pause
	// NetworkFault means that links were cut or degraded, or requests tampered with.
	NetworkFault
	// DiskFault means that a disk failed or filled, and kept what it had.
	DiskFault
	// OtherFault is any other.
	OtherFault
	// DiskLoss means that what had been synced was lost or damaged.
	DiskLoss
)

// LosesData reports whether the cause takes a node's copy of a message from it.
func (c Cause) LosesData() bool { return c == PowerCut || c == DiskLoss }

var causeNames = []string{
	Resend: "resend", Failover: "failover", PowerCut: "power cut", ConsumerCrash: "consumer crash",
	Rebalance: "rebalance", FailedCommit: "failed commit", ProducerCrash: "producer crash", NodeStop: "node stop",
	Pause: "pause", NetworkFault: "network fault", DiskFault: "disk fault", OtherFault: "fault", DiskLoss: "disk loss",
}

func (c Cause) String() string { return nameOf(causeNames, "cause", c) }

// MarshalText returns the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a cause's name, with spaces or hyphens.
func (c *Cause) UnmarshalText(name []byte) error {
	return parseName(causeNames, "cause", strings.ReplaceAll(string(name), "-", " "), c)
}
