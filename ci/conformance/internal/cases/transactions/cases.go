// Package transactions holds the cases about transactions and isolation.
package transactions

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all.
func Cases() []check.Case {
	return slices.Concat(fencingCases, outcomeCases, secondProtocolCases, offsetCases, adminCases, isolationCases, compactionCases, versionCases)
}
