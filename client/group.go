package client

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Groups is a Driver whose consumers can divide partitions among themselves,
// and keep their place in the system.
type Groups interface {
	// Join returns at once. The member takes part in rebalances during Receive.
	Join(context.Context, Group) (Member, error)
	// Committed returns a group's offset for every partition. While an open
	// transaction holds one of them, it waits.
	Committed(ctx context.Context, group string) ([]Committed, error)
}

// Group says how to join a consumer group.
type Group struct {
	Name string
	// Destinations index Spec.Destinations. None means all.
	Destinations []int32
	// Assignor must be the same for every member. None means AssignCooperativeSticky.
	Assignor Assignor
	// SessionTimeout is how long a crashed member keeps its partitions. Zero means 10 s.
	SessionTimeout time.Duration
	// RebalanceTimeout is how long a rebalance waits for a member's next Receive. Zero means a minute.
	RebalanceTimeout time.Duration
	// Isolation and Markers are as in Subscription.
	Isolation Isolation
	Markers   bool
	// OnChange, if set, is called by Receive and Close, on their goroutine, and so
	// in order with the deliveries. It may call Commit and Seek.
	OnChange func(Change)
}

// Assignor is how a group divides its partitions.
type Assignor string

// The assignors. All but the last revoke every partition at each rebalance.
const (
	// AssignRange divides each destination by itself, in runs of partitions.
	AssignRange Assignor = "range"
	// AssignRoundRobin deals out the partitions of all destinations.
	AssignRoundRobin Assignor = "round-robin"
	// AssignSticky gives back to each member as much as it can.
	AssignSticky Assignor = "sticky"
	// AssignCooperativeSticky revokes only the partitions that move.
	AssignCooperativeSticky Assignor = "cooperative-sticky"
)

// Membership names one member in one generation of its group.
type Membership struct {
	Group, Member string
	Generation    int32
}

// Change tells a member of partitions that it gained or no longer has.
type Change struct {
	Kind ChangeKind
	Membership
	// Partitions have history.NoOffset.
	Partitions []history.Position
	// Owned is all that the member has after the change.
	Owned []history.Position
}

// ChangeKind says what became of the partitions in a Change.
type ChangeKind uint8

// The kinds of change.
const (
	// Assigned comes once in each generation, even if it adds no partition.
	Assigned ChangeKind = iota + 1
	// Revoked partitions are still the member's until OnChange returns.
	Revoked
	// Lost partitions may have another owner already.
	Lost
)

// Member is a Consumer in a group. It starts each partition that it is given at
// the group's committed offset, or else at the earliest, and never commits by
// itself. Close leaves the group.
type Member interface {
	Consumer
	// Commit stores, for each position, the offset to read next. A tag other than
	// zero is stored with them. A call makes at most one attempt that can have been
	// applied, and the outcome is Rejected only if none of it was, as when the
	// member does not own one of the partitions.
	Commit(ctx context.Context, next []history.Position, tag uint64) (history.Outcome, error)
	// CommitAsync copies next, and makes one attempt in the background. It calls
	// done once, from any goroutine. Later commits, changes and Close wait for that.
	CommitAsync(next []history.Position, tag uint64, done func(Membership, history.Outcome, error))
	// Membership is that of the last Change, or of a Commit since, which may have
	// waited for a new generation.
	Membership() Membership
	// Seek moves those of the partitions that the member owns.
	Seek(to []history.Position)
	// Rewind moves every partition to where a new owner would start.
	Rewind()
	// Abandon ends the member as a crash would: the group is not told, and
	// OnChange is not called. Close then does nothing.
	Abandon()
}

// Committed is a group's place in one partition.
type Committed struct {
	// Next has history.NoOffset if nothing was committed.
	Next history.Position
	// Tag is zero if the commit had none.
	Tag uint64
}
