package scenariotest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/ci/scenario/scenariotest"
	"github.com/brokerlab/brokerlab/linearizability"
)

func TestAScenarioFileRunsInThisProcess(t *testing.T) {
	t.Parallel()
	outcome := scenariotest.Run(t, "testdata/resend.yaml", scenariotest.Options{})
	if outcome.Anomalies[linearizability.Duplicate] == 0 {
		t.Errorf("got %+v", outcome)
	}
}

// fatal keeps the reason why a test would have ended.
type fatal struct {
	testing.TB
	reason string
}

func (f *fatal) Fatal(args ...any) { f.Fatalf("%s", fmt.Sprint(args...)) }

func (f *fatal) Fatalf(format string, args ...any) {
	f.reason = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestWhatIsNotAsStatedEndsTheTest(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"require=no-duplicates":      "fail. Found, and not allowed",
		"faults={at: 1s, do: pause}": "pause",
		"workload.rat=1":             "did you mean rate?",
	} {
		tb, ended := &fatal{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			scenariotest.Run(tb, "testdata/resend.yaml", scenariotest.Options{Set: []string{setting}})
		}()
		if <-ended; !strings.Contains(tb.reason, want) {
			t.Errorf("%s ended the test with %q, want %q", setting, tb.reason, want)
		}
	}
}
