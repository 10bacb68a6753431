// Package groups holds the cases about consumer groups and committed offsets.
package groups

import "github.com/brokerlab/brokerlab/ci/conformance/internal/check"

// Cases returns them all.
func Cases() []check.Case { return nil }
