package client

import (
	"context"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Guest is a Driver that can tell beforehand what its login may not do.
type Guest interface {
	// Preflight comes before Provision, and changes nothing. It returns each
	// permission that the Spec needs and the login lacks, as a phrase. An error says
	// why the Spec would disturb others, or why the system could not be asked.
	Preflight(context.Context, Spec) (missing []string, err error)
}

// SharedLog is a Log whose destinations may hold other people's messages, and drop old ones.
type SharedLog interface {
	// Starts returns the first offset that can still be read, for every partition.
	Starts(context.Context) ([]history.Position, error)
}

// Placer is a Driver with Groups that can say where a group without members is to begin.
type Placer interface {
	// Place is Member.Commit, from outside the group.
	Place(ctx context.Context, group string, next []history.Position, tag uint64) error
}
