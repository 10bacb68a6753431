// Package protocol holds the cases about connections, version negotiation and metadata.
package protocol

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Cases returns them all.
func Cases() []check.Case { return slices.Concat(connectionCases, versionCases, metadataCases) }
