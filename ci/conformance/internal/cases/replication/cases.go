// Package replication holds the cases about leaders, followers and epochs.
package replication

import "github.com/brokerlab/brokerlab/ci/conformance/internal/check"

// Cases returns them all.
func Cases() []check.Case { return nil }
