package conformance

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/standin"
	"github.com/brokerlab/brokerlab/internal/result"
)

func TestEveryCaseHasItsOwnNameAndAReason(t *testing.T) {
	// A # would start a comment in a known-failures file.
	wellFormed := regexp.MustCompile(`^[^/#]+/[^#\n]*[^#\s]$`)
	seen := map[string]bool{}
	for _, c := range cases.Kafka() {
		asSubtest := strings.ReplaceAll(c.ID(), " ", "_")
		if seen[asSubtest] || !wellFormed.MatchString(c.ID()) || c.Why == "" || c.Run == nil {
			t.Errorf("%q: repeated is %v and Why is %q", c.ID(), seen[asSubtest], c.Why)
		}
		seen[asSubtest] = true
	}
}

func TestEmptySuccessesPassNextToNothing(t *testing.T) {
	t.Parallel()
	b := standin.New(t, standin.Config{})
	runner, err := check.NewRunner(t.Context(), []string{b.Address()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The stand-in keeps no state, so a longer wait would only get the same answers again.
	suite := cases.Kafka()
	for i := range suite {
		suite[i].Deadline = 3 * time.Second
	}
	var mu sync.Mutex
	names := map[result.Status][]string{}
	runner.Each(t.Context(), suite, func(c check.Case, run func() result.Case) {
		status := run().Status
		mu.Lock()
		defer mu.Unlock()
		names[status] = append(names[status], c.ID())
	})
	passed, failed := names[result.CasePass], len(names[result.CaseFail])
	t.Logf("of %d cases, %d failed and these passed:\n%s", len(suite), failed, strings.Join(passed, "\n"))
	if len(passed) > len(suite)/50 || failed < len(suite)*3/4 {
		t.Error("want at most 2% to pass, and at least 75% to fail")
	}
}
