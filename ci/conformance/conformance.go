// Package conformance checks that a broker behaves as Apache Kafka does, from
// any Go test. It speaks the wire protocol to the addresses it is given, and
// launches nothing.
//
// The command "brokerlab conform" runs the same cases without a Go toolchain.
package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/known"
	"github.com/brokerlab/brokerlab/internal/result"
)

// Target is a running cluster.
type Target struct {
	// Addresses are host:port. One is enough, since the cluster tells the rest.
	Addresses []string
	// Nodes may be nil. Then the cases that stop nodes are skipped, and a
	// broker that crashes or hangs fails every case that follows.
	Nodes Nodes
	// KnownFailures, if set, is the path of a file of case names, one a line,
	// with # before a comment. A listed case that fails is skipped instead.
	KnownFailures string
	// Strict also fails an unsupported case that is not listed, a listed case
	// that passes, and a line that names no case.
	Strict bool
}

// Nodes controls a cluster's nodes, which are named by their broker ids, as in
// "1". Its methods may be called from several goroutines at once.
type Nodes interface {
	// Nodes returns every node's name, running or not.
	Nodes() []string
	// Start starts a node on its old address and data, and returns once it
	// serves.
	Start(ctx context.Context, node string) error
	// Kill ends a node at once, keeping its data.
	Kill(ctx context.Context, node string) error
}

// Test runs each case as a subtest named "area/sentence", several at a time
// whatever -parallel says. A case that needs a request which the broker does
// not advertise is skipped, with the reason. Cases delete the topics they make.
func Test(t *testing.T, target Target) {
	t.Helper()
	suite := cases.Kafka()
	list, err := known.Read(target.KnownFailures, suite)
	if err != nil {
		t.Fatalf("reading the known failures: %v", err)
	}
	for _, warning := range list.Warnings {
		t.Log(warning)
	}
	for _, stray := range list.Strays {
		outOfDate(t, target.Strict, stray)
	}
	runner, err := check.NewRunner(t.Context(), target.Addresses, target.Nodes)
	if err != nil {
		t.Fatal(err)
	}
	var unsupported atomic.Int64
	runner.Each(t.Context(), suite, func(c check.Case, run func() result.Case) {
		t.Run(c.ID(), func(t *testing.T) {
			outcome := run()
			outcome.Known = list.Has(outcome.Name)
			switch {
			case outcome.Status == check.NotRun:
				t.Fatal("not run, since " + outcome.Detail)
			case outcome.Status == result.CaseUnsupported:
				unsupported.Add(1)
				endUnpassed(t, outcome, target.Strict, "unsupported: "+outcome.Detail)
			case outcome.Status == result.CaseFail:
				endUnpassed(t, outcome, target.Strict, evidence(outcome))
			case outcome.Known:
				outOfDate(t, target.Strict, list.NowPasses(outcome))
			}
		})
	})
	if int(unsupported.Load()) == len(suite) {
		t.Error("the target supports none of the cases, so nothing was checked")
	}
}

func endUnpassed(t *testing.T, outcome result.Case, strict bool, why string) {
	switch {
	case outcome.FailsRun(strict):
		t.Fatal(why)
	case outcome.Known:
		t.Skip("known failure: " + why)
	default:
		t.Skip(why)
	}
}

func outOfDate(t *testing.T, strict bool, sentence string) {
	t.Log("KNOWN-FAILURES FILE IS OUT OF DATE: " + sentence)
	if strict {
		t.Fail()
	}
}

func evidence(outcome result.Case) string {
	lines := []string{"differs from Apache Kafka"}
	for _, fact := range append(outcome.Evidence(), result.Fact{Label: "Why", Text: outcome.Why}) {
		lines = append(lines, fmt.Sprintf("%-12s %s", fact.Label+":", fact.Text))
	}
	return strings.Join(lines, "\n")
}
