// Package chaos owns faults: what they are, which nodes they strike and when,
// and whether each one bit. It acts through small interfaces, and knows neither
// how a cluster was launched nor what load it carries.
package chaos

import (
	"context"
	"time"
)

// Cluster is the least that a system under test can do. The other interfaces
// here are optional, and found by type assertion. Each method returns once its
// work has taken effect, and may be called from any goroutine.
type Cluster interface {
	Nodes() []string
	// Kill ends a node as kill -9 does. It leaves a stopped node alone.
	Kill(ctx context.Context, node string) error
	// Start starts a stopped node on its old data, and waits until it serves.
	Start(ctx context.Context, node string) error
}

// Stopper is a Cluster whose nodes can shut down in good order.
type Stopper interface {
	Stop(ctx context.Context, node string) error
}

// Pauser is a Cluster whose nodes can be frozen. Resume leaves a node alone that is not frozen.
type Pauser interface {
	Pause(ctx context.Context, node string) error
	Resume(ctx context.Context, node string) error
}

// Wiper is a Cluster that can give a stopped node an empty disk.
type Wiper interface {
	Wipe(ctx context.Context, node string) error
}

// Bite is what a fault was seen to do.
type Bite struct {
	// Confirmed is false if the fault touched nothing.
	Confirmed bool
	// Evidence is a phrase such as "held back 1.2 MiB on 4 connections".
	Evidence string
}

// Heal ends a fault, and says what it did. It is called exactly once.
type Heal func(context.Context) (Bite, error)

// Clients stands for every client at one end of a Link.
const Clients = "clients"

// Link is one direction of the traffic between two nodes, or a node and
// Clients, whichever of them opened the connection.
type Link struct{ From, To string }

// Impairment is what happens to the traffic on some links.
type Impairment struct {
	Links []Link
	// Block lets nothing through, and tells neither end.
	Block bool
	// Reset breaks the links' connections, and new ones until it is healed.
	Reset         bool
	Delay, Jitter time.Duration
	// BytesPerSecond limits each link, over all its connections. Zero is no limit.
	BytesPerSecond int64
}

// Network is a Cluster whose links can be impaired. Impairments may overlap.
type Network interface {
	Impair(context.Context, Impairment) (Heal, error)
}

// Interception picks requests from clients, and says what becomes of them.
type Interception struct {
	// Action is DropReply, HoldRequest or RepeatRequest. A held request is
	// delivered by the Heal, even if its client has closed the connection.
	Action Action
	Nodes  []string
	// Request is a name of the protocol's own, such as "Produce".
	Request string
	// Count is how many requests it takes, at most.
	Count int
}

// Interceptor is a Cluster whose clients' requests can be tampered with.
type Interceptor interface {
	Intercept(context.Context, Interception) (Heal, error)
}

// Damage is done to the disk of a stopped node.
type Damage struct {
	// Action is PowerCut, TornWrite, FlipBit or TruncateFile.
	Action Action
	// Seed chooses the place.
	Seed uint64
}

// Damager is a Cluster whose nodes' disks can be damaged.
type Damager interface {
	Damage(ctx context.Context, node string, d Damage) (Bite, error)
}

// DiskFailure is how the disk of a running node misbehaves.
type DiskFailure struct {
	// Action is DiskFull, IOError or SlowSync.
	Action Action
	// Delay is added to each sync by SlowSync.
	Delay time.Duration
	// Count, if not zero, is how many operations fail. Later ones work.
	Count int
}

// DiskFailer is a Cluster whose nodes' disks can misbehave.
type DiskFailer interface {
	FailDisk(ctx context.Context, node string, f DiskFailure) (Heal, error)
}

// Roles knows what the nodes are to the workload.
type Roles interface {
	// Find returns the nodes that are now Leader, Followers, Controller or
	// Coordinator. It waits out an election, and believes only the nodes that
	// healthy returns: those that no fault has stopped, frozen or isolated.
	// Followers are in the order in which they would be elected, if there is one.
	Find(ctx context.Context, role Selector, healthy func() []string) ([]string, error)
	// Settle waits until every replica of the workload's data is in sync.
	Settle(context.Context) error
	// Evict waits until the healthy nodes agree that the first partition has a
	// leader, and that none of these nodes is in sync with it.
	Evict(ctx context.Context, nodes []string, healthy func() []string) error
}

// Disturbance is done to the workload's own clients.
type Disturbance struct {
	// Action is of the ClientLayer or the ApplicationLayer.
	Action Action
	// Count is how many clients it takes.
	Count int
	// Delay is added to each message by SlowConsumer.
	Delay time.Duration
	// For is how long a crashed client stays away. Where it is zero, the Heal
	// does not undo the adding or removing of a consumer.
	For time.Duration
}

// Workload is a load whose clients can be disturbed.
type Workload interface {
	Disturb(context.Context, Disturbance) (Heal, error)
}
