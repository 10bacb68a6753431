// Package cases gathers the Kafka suite. Apache Kafka passes every case: one
// that it fails is a wrong case.
package cases

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/admin"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/protocol"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/records"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/replication"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/transactions"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Kafka returns the suite, in the order that reports list it.
func Kafka() []check.Case {
	return slices.Concat(protocol.Cases(), records.Cases(), groups.Cases(), transactions.Cases(), admin.Cases(), replication.Cases())
}
