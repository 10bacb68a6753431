package matrix

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/standin"
	"github.com/brokerlab/brokerlab/internal/result"
)

var suite = check.InArea("a",
	check.Case{Name: "passes", Run: func(c *check.C) { c.OK(check.Do(c.Any(), &kmsg.ListGroupsRequest{}).ErrorCode) }},
	check.Case{Name: "fails", Run: func(c *check.C) { c.Code(check.Do(c.Any(), &kmsg.ListGroupsRequest{}).ErrorCode, kerr.NotCoordinator) }},
	check.Case{Name: "is unsupported", Run: func(c *check.C) { c.Need(kmsg.Heartbeat) }},
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBroker(t *testing.T) (*standin.Broker, string) {
	b := standin.New(t, standin.Config{Advertise: standin.Listed, Only: []kmsg.Key{kmsg.ListGroups}})
	return b, "kafka://" + b.Address()
}

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "a=b.txt")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func run(ctx context.Context, t *testing.T, source Source, suite []check.Case) (Outcome, *result.Conformance) {
	t.Helper()
	plan, err := load(source, suite)
	must(t, err)
	outcome, err := plan.Run(ctx, Options{Dir: t.TempDir()})
	must(t, err)
	saved, err := result.LoadConformance(outcome.Dir)
	must(t, err)
	return outcome, saved
}

func TestVerdicts(t *testing.T) {
	_, url := newBroker(t)
	const exact = "a/fails\na/is unsupported\n"
	for _, c := range []struct {
		run, known    string
		lenient, hard result.Verdict
		says          string
	}{
		{"", "", result.Fail, result.Fail, "failed 1 of 3"},
		{"", exact, result.Pass, result.Pass, ""},
		{"passes", exact, result.Pass, result.Pass, ""},
		{"", "a/fails", result.Pass, result.Fail, ""},
		{"", exact + "a/passes", result.Pass, result.Fail, `:3: "a/passes" now passes`},
		{"", exact + "a/pases", result.Pass, result.Fail, `did you mean "a/passes"?`},
		{"unsupported", exact, result.Inconclusive, result.Inconclusive, "No case passed or failed"},
	} {
		for strict, want := range map[bool]result.Verdict{false: c.lenient, true: c.hard} {
			source := Source{Targets: []string{url}, Run: c.run, Strict: strict, KnownFailures: []string{fileOf(t, c.known)}}
			_, saved := run(t.Context(), t, source, suite)
			said := strings.Join(slices.Concat(saved.Reasons, saved.Warnings), "\n")
			if saved.Verdict != want || !strings.Contains(said, c.says) || (want == result.Pass) != (len(saved.Reasons) == 0) {
				t.Errorf("%+v, strict %v: got %s with %q", c, strict, saved.Verdict, said)
			}
		}
	}
}

func TestTheReadyMadeFileMakesAStrictRunPassForItsTargetAlone(t *testing.T) {
	_, first := newBroker(t)
	_, second := newBroker(t)
	outcome, saved := run(t.Context(), t, Source{Targets: []string{first}}, suite)
	readyMade := []string{first + "=" + filepath.Join(outcome.Dir, saved.Targets[0].NewKnownFailures)}

	if _, saved = run(t.Context(), t, Source{Targets: []string{first}, KnownFailures: readyMade, Strict: true}, suite); saved.Verdict != result.Pass {
		t.Errorf("got %s with %q", saved.Verdict, saved.Reasons)
	}
	_, saved = run(t.Context(), t, Source{Targets: []string{first, second}, KnownFailures: readyMade}, suite)
	if on1, on2 := saved.Cases[2], saved.Cases[3]; saved.Verdict != result.Fail || on1.Status != result.CaseFail || !on1.Known || on2.Known || on2.Target != second {
		t.Errorf("got %s with %+v", saved.Verdict, saved.Cases)
	}
}

func TestATargetThatCannotBeReachedCostsOnlyItsColumn(t *testing.T) {
	b, dead := newBroker(t)
	must(t, b.Kill(t.Context(), "1"))
	_, alive := newBroker(t)
	outcome, saved := run(t.Context(), t, Source{Targets: []string{dead, alive}, Run: "passes"}, suite)
	if outcome.Unreached != 1 || saved.Verdict != result.Inconclusive || len(saved.Cases) != 1 || !strings.Contains(saved.Reasons[0], dead) {
		t.Errorf("got %+v with %+v", outcome, saved)
	}
}

func TestACaseThatIsCutOffIsLeftOut(t *testing.T) {
	_, url := newBroker(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	plan, err := load(Source{Targets: []string{url}}, append(suite[:1:1], check.Case{Name: "waits", Run: func(c *check.C) { c.Any().ReadFrame() }}))
	must(t, err)
	outcome, err := plan.Run(ctx, Options{Dir: t.TempDir(), Progress: func(p Progress) {
		if p.Passed == 1 {
			cancel()
		}
	}})
	must(t, err)
	saved, err := result.LoadConformance(outcome.Dir)
	must(t, err)
	if saved.Verdict != result.Inconclusive || len(saved.Cases) != 1 || !strings.Contains(saved.Reasons[0], "after 1 of 2") {
		t.Errorf("got %+v", saved)
	}
}

func TestBadInputNamesItsFlag(t *testing.T) {
	file := fileOf(t, "")
	fixed := fileOf(t, "fixed_nodes: 1\ncommand: [go, '${port}']")
	for says, source := range map[string]Source{
		"--suite":                         {Suite: "amqp"},
		"--run: error parsing":            {Run: "("},
		"--run: matches no case":          {Run: "nothing"},
		"did you mean kafka?":             {Targets: []string{"kafak"}},
		"given twice":                     {Targets: []string{"kafka", "Kafka"}},
		"--nodes: use a number":           {Nodes: 10},
		"not to a URL":                    {Targets: []string{"kafka://127.0.0.1"}, Nodes: 3},
		"fixed at 1":                      {Targets: []string{fixed}, Nodes: 3},
		"--known-failures: nowhere.txt":   {KnownFailures: []string{"nowhere.txt"}},
		"not a target of this run":        {KnownFailures: []string{"kafka=" + file}},
		"are for the same target":         {KnownFailures: []string{file, file}},
		"--known-failures: names no file": {KnownFailures: []string{"reference="}},
	} {
		if _, err := load(source, suite); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: got %v, want %q", source, err, says)
		}
	}
	if p, err := load(Source{Targets: []string{fixed, "kafka"}, Nodes: 3}, suite); err != nil || len(p.warnings) != 1 || p.columns[1].nodes != 3 {
		t.Errorf("a target of one size beside one of any: got %+v, %v", p, err)
	}
}

func TestCasesAfterACrashAreLeftOutAndKeepTheRunFromPassing(t *testing.T) {
	b, url := newBroker(t)
	crashing := check.InArea("a",
		check.Case{Name: "crashes", Malformed: true, Run: func(*check.C) { must(t, b.Kill(t.Context(), "1")) }},
		check.Case{Name: "comes after", Malformed: true, Run: suite[0].Run})
	_, saved := run(t.Context(), t, Source{Targets: []string{url}, KnownFailures: []string{fileOf(t, "a/crashes")}}, crashing)
	if saved.Verdict != result.Inconclusive || len(saved.Cases) != 1 || !strings.Contains(saved.Reasons[0], "1 cases were not run") {
		t.Errorf("got %+v", saved)
	}
}
