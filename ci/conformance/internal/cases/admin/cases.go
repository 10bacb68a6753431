// Package admin holds the cases about topics, their settings, retention and compaction.
package admin

import "github.com/brokerlab/brokerlab/ci/conformance/internal/check"

// Cases returns them all.
func Cases() []check.Case { return nil }
