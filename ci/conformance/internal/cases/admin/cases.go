// Package admin holds the cases about topics, their settings, retention and compaction.
package admin

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all, with those that wait on a broker's timers first.
func Cases() []check.Case {
	return slices.Concat(
		compactionCases, retentionCases, deleteRecordsCases,
		createCases, deleteCases, partitionCases,
		describeConfigCases, alterConfigCases, clusterCases, versionCases,
	)
}
