// Package groups holds the cases about consumer groups and committed offsets.
package groups

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all.
func Cases() []check.Case {
	// Those that wait out a timeout start first, so that the others run meanwhile.
	return slices.Concat(
		timeoutCases, coordinatorCases, joinCases, syncCases, membershipCases, staticCases, adminCases,
		commitCases, memberCommitCases, versionCases,
	)
}
