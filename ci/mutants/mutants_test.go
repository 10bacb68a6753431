package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/ci/conformance/matrix"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
)

const checkout = "../.."

func TestEveryMutantAppliesAndNamesATrialThatShips(t *testing.T) {
	suite, err := matrix.Load(matrix.Source{Suite: "kafka"})
	if err != nil {
		t.Fatal(err)
	}
	names, replacements := map[string]bool{unedited: true}, 0
	for _, m := range catalogue() {
		if names[m.name] || m.bug == "" || m.source == "" {
			t.Errorf("%q needs a name of its own, a bug and a source", m.name)
		}
		if names[m.name] = true; m.replaces != "" {
			replacements++
		}
		if texts, err := m.apply(checkout); err != nil || len(texts) == 0 {
			t.Errorf("%s edits %d files: %v", m.name, len(texts), err)
		}
		ships := slices.Contains(suite.Cases(), m.trial.conformance) && m.anomaly == ""
		if m.trial.scenario != "" {
			ships = m.anomaly.Meaning() != "" && slices.ContainsFunc(scenario.Builtins(), func(b scenario.Builtin) bool { return b.Name == m.trial.scenario })
		}
		if !ships {
			t.Errorf("%s: want a built-in scenario with an anomaly, or a case without; got %q with %q", m.name, m.trial, m.anomaly)
		}
	}
	if replacements > 5 {
		t.Errorf("%d mutants stand in for published bugs, and at most 5 may", replacements)
	}
}

func TestAnEditMustMatchOnceInsideTheBroker(t *testing.T) {
	for want, e := range map[string]edit{
		"0 times":                   {file: "isr/isr.go", old: "no such text"},
		"must have it once":         {file: "isr/isr.go", old: "func "},
		"not under broker/internal": {file: "../../linearizability/check.go", old: "package linearizability"},
	} {
		if _, err := (mutant{edits: []edit{e}}).apply(checkout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", e, err, want)
		}
	}
}

func TestOnlyTheExpectedAnomalyUnexcusedCatches(t *testing.T) {
	lost := []result.Anomaly{{Kind: "lost", Count: 3}}
	for name, c := range map[string]struct {
		run    result.Run
		caught bool
	}{
		"lost":         {result.Run{Verdict: result.Fail, Anomalies: lost}, true},
		"inconclusive": {result.Run{Verdict: result.Inconclusive, Anomalies: lost}, false},
		"another kind": {result.Run{Verdict: result.Fail, Anomalies: []result.Anomaly{{Kind: "lost"}, {Kind: "duplicate", Count: 1}}}, false},
		"excused":      {result.Run{Verdict: result.Fail, Anomalies: []result.Anomaly{{Kind: "lost", Count: 3, Allowed: true}}}, false},
		"crashed":      {result.Run{Verdict: result.Fail, Anomalies: lost, Reasons: []string{"The run was cut short after 2.0 s: node 1 exited."}}, false},
	} {
		if got := sightingOfRun(&c.run).shows(linearizability.Lost); got != c.caught {
			t.Errorf("%s: caught is %v", name, got)
		}
	}
}

func TestOnlyAWrongAnswerFailsACase(t *testing.T) {
	wrong := &result.Failure{About: "the error code"}
	for name, c := range map[string]struct {
		one            result.Case
		verdict        result.Verdict
		caught, passed bool
	}{
		"right":       {result.Case{Status: result.CasePass}, result.Pass, false, true},
		"wrong":       {result.Case{Status: result.CaseFail, Failure: wrong}, result.Fail, true, false},
		"crashed":     {result.Case{Status: result.CaseFail, Failure: wrong, Detail: "node 1 exited"}, result.Fail, false, false},
		"unsupported": {result.Case{Status: result.CaseUnsupported}, result.Pass, false, false},
	} {
		s := sightingOfCases(&result.Conformance{Verdict: c.verdict, Cases: []result.Case{c.one}})
		if s.shows("") != c.caught || s.passed() != c.passed {
			t.Errorf("%s: caught is %v, and passed %v", name, s.shows(""), s.passed())
		}
	}
}

func TestAPanicInALogVoidsATrial(t *testing.T) {
	for text, void := range map[string]bool{"level=INFO msg=\"no panic: here\"\n": false, "level=INFO\npanic: broken invariant\n": true} {
		logs := t.TempDir()
		if err := os.WriteFile(filepath.Join(logs, "node-1.log"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := findPanic(logs); (err != nil) != void {
			t.Errorf("%q: %v", text, err)
		}
	}
}
