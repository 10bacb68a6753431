// Package replication holds the cases about leaders, followers and epochs.
//
// A case that stops nodes costs a restart, so each pins several things about one
// failure. The nodes may be the controllers too, so only one is down at a time,
// unless nothing is asked of the cluster meanwhile.
package replication

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all.
func Cases() []check.Case {
	return slices.Concat(placementCases, routingCases, epochCases, failoverCases, commitCases, transactionCases)
}
