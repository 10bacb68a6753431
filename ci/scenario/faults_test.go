package scenario

import (
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
)

func TestExperiments(t *testing.T) {
	t.Parallel()
	brief := func(t *testing.T, builtin string, settings ...string) *Scenario {
		return quickFrom(t, builtin, append([]string{"workload.rate=300", "workload.partitions=3"}, settings...)...)
	}
	sideBySide(t, map[string]func(*testing.T){
		"the load outlasts its duration until a failover is over": func(t *testing.T) {
			r := mustRun(t, brief(t, "failover", "faults={at: 1s, do: kill, evict: true, for: 100ms}"), result.Pass)
			last := r.Faults[len(r.Faults)-1]
			if !strings.Contains(last.Text, "(leader)") || r.DurationS < last.EndS+aftermath.Seconds() || r.Messages.ReadBack != r.Messages.Sent {
				t.Errorf("got %+v in %v s, and %+v", r.Faults, r.DurationS, r.Messages)
			}
		},
		"acks=1 loses messages, which fails a run that requires no loss": func(t *testing.T) {
			r := mustRun(t, brief(t, "acks-1-loss", "require=no-loss"), result.Fail)
			if lost := anomaly(t, r, "lost"); lost.Count == 0 || lost.Allowed {
				t.Errorf("got %+v", lost)
			}
		},
		"one node's power cut excuses nothing": func(t *testing.T) {
			r := mustRun(t, brief(t, "power-cut", "faults={at: 500ms, do: power-cut, for: 100ms}"), result.Pass)
			for _, a := range r.Anomalies {
				if a.Allowed && a.Kind != "repeated-processing" {
					t.Errorf("%s is excused: %s", a.Kind, a.Excuse)
				}
			}
		},
		"a fault that does not bite voids the run": func(t *testing.T) {
			r := mustRun(t, brief(t, "steady", "faults={at: 0s, do: drop-reply, request: EndTxn, for: 100ms}"), result.Inconclusive)
			if !hasSentence(r.Reasons, "did not bite: 0 of 1 EndTxn") {
				t.Errorf("got %q", r.Reasons)
			}
		},
		"clients crash on a cluster that was not launched": func(t *testing.T) {
			cluster := launch(t, "reference", 1)
			crashes := "faults=[{at: 0s, do: crash-producer, for: 200ms}, {at: 0s, do: add-consumer, for: 100ms}, {at: 1s, do: crash-producer}]"
			tests := map[string]func(*testing.T){}
			for _, delivery := range []string{spec.AtLeastOnce, spec.ExactlyOnce} {
				tests[delivery] = func(t *testing.T) {
					r := mustRun(t, shortForm(t, "steady", cluster, crashes, "workload.delivery="+delivery), result.Pass)
					if m := r.Messages; m.Acked == 0 || m.Unsent > 0 || delivery == spec.ExactlyOnce && m.Uncommitted == 0 || r.Groups.Rebalances < 2 {
						t.Errorf("got %+v and %+v", m, r.Groups)
					}
				}
			}
			sideBySide(t, tests)
		},
	})
}

func TestWhatAScenarioStatesNeverImprovesItsVerdict(t *testing.T) {
	type kinds = []linearizability.Anomaly
	lost := kinds{linearizability.Lost}
	for name, c := range map[string]struct {
		verdict    result.Verdict
		lost       int64
		stated     spec.Outcome
		want       result.Verdict
		asExpected bool
	}{
		"nothing stated":             {result.Pass, 1, spec.Outcome{}, result.Pass, true},
		"it shows":                   {result.Pass, 1, spec.Outcome{Anomalies: lost}, result.Pass, true},
		"it does not show":           {result.Pass, 0, spec.Outcome{Anomalies: lost}, result.Inconclusive, false},
		"it is allowed, not listed":  {result.Pass, 1, spec.Outcome{Anomalies: kinds{}}, result.Fail, false},
		"it is tolerated":            {result.Pass, 1, spec.Outcome{Tolerated: lost}, result.Pass, true},
		"tolerated, not allowed":     {result.Fail, 1, spec.Outcome{Tolerated: lost}, result.Fail, false},
		"a failure, as stated":       {result.Fail, 1, spec.Outcome{Verdict: "fail", Anomalies: lost}, result.Fail, true},
		"a failure of another kind":  {result.Fail, 1, spec.Outcome{Verdict: "fail", Anomalies: kinds{linearizability.Duplicate}}, result.Fail, false},
		"a failure that never came":  {result.Pass, 0, spec.Outcome{Verdict: "fail"}, result.Inconclusive, false},
		"doubts are not a violation": {result.Inconclusive, 1, spec.Outcome{Verdict: "pass", Anomalies: kinds{}}, result.Inconclusive, false},
	} {
		r := &result.Run{Verdict: c.verdict, Anomalies: []result.Anomaly{{Kind: "lost", Count: c.lost}}}
		compare(r, c.stated)
		if o := outcomeOf("", r, c.stated); r.Verdict != c.want || o.AsExpected != c.asExpected || r.Verdict != c.verdict && len(r.Reasons) == 0 {
			t.Errorf("%s: got %+v", name, o)
		}
	}
}

func TestARandomRunThatDoesNotPassNamesItsSeed(t *testing.T) {
	r := &result.Run{Verdict: result.Fail}
	decide(r, quickFrom(t, "random-faults", "seed=77").spec, nil)
	if !slices.ContainsFunc(r.Reasons, func(reason string) bool { return strings.HasSuffix(reason, "--seed 77.") }) {
		t.Errorf("got %q", r.Reasons)
	}
}
