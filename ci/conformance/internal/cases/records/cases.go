// Package records holds the cases about producing, fetching, looking up offsets, compression and idempotence.
package records

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all.
func Cases() []check.Case {
	return slices.Concat(produceCases, validationCases, fetchCases, sessionCases, offsetCases, compressionCases, idempotenceCases)
}
