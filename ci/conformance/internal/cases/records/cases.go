// Package records holds the cases about producing and fetching.
package records

import "github.com/brokerlab/brokerlab/ci/conformance/internal/check"

// Cases returns them all.
func Cases() []check.Case { return nil }
