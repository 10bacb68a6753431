// Package drivertest owns the tests that every driver must pass, and the
// benchmark that compares a driver with its bare client library.
package drivertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
)

// System is a running system, and what its driver claims to do under one
// pattern. What is claimed is tested. What is not must be refused with
// errors.ErrUnsupported: by Provision, or for keys and headers by each send.
type System struct {
	Open    func(context.Context) (client.Driver, error)
	Pattern client.Pattern
	// OtherPatterns are served too, and have a Run of their own.
	OtherPatterns []client.Pattern
	// Tune, if set, adjusts every Spec before a case does: its Settings, say.
	Tune func(*client.Spec)
	// Partitions is per destination. Zero means one; groups and transactions need two.
	Partitions int

	// Direct means that nothing holds messages: a send ends only once a consumer
	// has settled it, and sends keep no order.
	Direct bool

	Keys, Headers bool
	// Existing is Spec.Existing.
	Existing             bool
	Groups, Transactions bool
	// Idempotence is Spec.Idempotence, and ByID that it goes by Message.ID.
	Idempotence, ByID bool
	Durabilities      []client.Durability
	// Retention is Spec.Retention, and Expires that a test can wait for it to act.
	Retention, Expires bool

	// These are the parts of Spec.Queue. MaxPriority is the highest that is served.
	AutoAck, DeadLetters, LengthLimit bool
	MaxPriority                       uint8
	// Redeliveries means that Delivery.Redeliveries tells of a Nack.
	Redeliveries bool
	// SessionTimeout is the shortest that the system allows, and so is Queue.AckWait.
	SessionTimeout time.Duration
}

type testCase struct {
	name string
	run  func(*fixture)
}

// Run runs the cases side by side, each with destinations of its own.
func Run(t *testing.T, system System) {
	queue, keeps := system.Pattern == client.PatternQueue, system.Pattern != client.PatternPubSub && !system.Direct
	when := func(claimed bool, cases ...testCase) []testCase {
		if !claimed {
			return nil
		}
		return cases
	}
	run(t, system, slices.Concat(
		coreCases,
		durabilityCases(system.Durabilities),
		when(keeps, teardownCase),
		when(system.Existing, existingCase),
		when(system.ByID, deduplicationCase),
		when(system.Retention, retentionCase),
		when(system.Expires && keeps, expiryCase),
		when(system.Pattern == client.PatternLog, logCases...),
		when(system.Pattern == client.PatternPubSub, pubSubCases...),
		when(queue, queueCases...),
		when(queue && keeps, keepingCases...),
		when(queue && system.AutoAck, autoAckCase),
		when(queue && system.DeadLetters, deadLetterCase),
		when(queue && system.MaxPriority > 0, priorityCase),
		when(queue && system.LengthLimit, lengthLimitCase),
		when(system.Groups, groupCases...),
		when(system.Transactions, transactionCases...),
	))
}

// RunTransactions runs only those cases, for a system with a second way to transact.
func RunTransactions(t *testing.T, system System) { run(t, system, transactionCases) }

func run(t *testing.T, system System, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(newFixture(t, system))
		})
	}
}
