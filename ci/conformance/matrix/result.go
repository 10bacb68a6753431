package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

func (p *Plan) result(trials []*trial, interrupted bool) result.Conformance {
	selected := p.Cases()
	suite, inSuite := p.suiteName()
	saved := result.Conformance{
		Suite: suite, Strict: p.strict, Selected: len(selected), InSuite: inSuite, Machine: host.Machine(),
		Versions: []result.Version{{Name: "brokerlab", Version: host.Version()}, {Name: "Go", Version: runtime.Version()}},
	}
	for _, name := range selected {
		for _, t := range trials {
			if outcome, finished := t.outcomes[name]; finished {
				saved.Cases = append(saved.Cases, outcome)
			}
		}
	}
	j := judgement{strict: p.strict, warnings: slices.Clone(p.warnings)}
	for _, t := range trials {
		if p.experiments != nil {
			j.addFindings(t, saved.Cases)
		} else if j.add(t, saved.Cases, interrupted) {
			t.candidate.NewKnownFailures = t.newKnownFile()
		}
		saved.Targets = append(saved.Targets, t.candidate)
	}
	saved.Reasons, saved.Warnings = slices.Concat(j.failures, j.doubts), j.warnings
	switch {
	case interrupted:
		saved.Verdict = result.Inconclusive
		saved.Reasons = slices.Insert(saved.Reasons, 0, fmt.Sprintf(
			"The run was interrupted after %d of %d cases. Those that were cut off are left out.", len(saved.Cases), len(selected)*len(trials)))
	case len(j.failures) > 0:
		saved.Verdict = result.Fail
	case len(j.doubts) > 0:
		saved.Verdict = result.Inconclusive
	default:
		saved.Verdict = result.Pass
	}
	return saved
}

// judgement collects sentences, by what they mean for the verdict.
type judgement struct {
	strict                     bool
	failures, doubts, warnings []string
}

// add judges one target, and reports whether any of its cases did not pass.
func (j *judgement) add(t *trial, cases []result.Case, interrupted bool) (imperfect bool) {
	all, failing := map[result.Status]int{}, map[result.Status]int{}
	outOfDate := slices.Clone(t.known.Strays)
	for _, c := range cases {
		if c.Target != t.name {
			continue
		}
		if all[c.Status]++; c.FailsRun(j.strict) {
			failing[c.Status]++
		}
		if sentence := t.known.NowPasses(c); sentence != "" {
			outOfDate = append(outOfDate, "On "+t.name+", "+sentence)
		}
	}
	if n := failing[result.CaseFail]; n > 0 {
		j.failures = append(j.failures, fmt.Sprintf("%s failed %d of %d cases, not counting known failures.", t.name, n, len(t.outcomes)))
	}
	if n := failing[result.CaseUnsupported]; n > 0 {
		j.failures = append(j.failures, fmt.Sprintf("%s does not support %d of %d cases, which a strict run needs listed as known failures.", t.name, n, len(t.outcomes)))
	}
	if j.strict && len(outOfDate) > 0 {
		j.failures = append(j.failures, fmt.Sprintf("%s is out of date for %s, which a strict run does not allow.", t.knownPath, t.name))
	}
	if t.notRun > 0 {
		j.doubts = append(j.doubts, fmt.Sprintf("%s stopped answering, so %d cases were not run. A target file lets brokerlab restart it.", t.name, t.notRun))
	}
	if t.err != nil {
		j.doubts = append(j.doubts, fmt.Sprintf("%s could not be checked: %v.", t.name, t.err))
	} else if all[result.CasePass]+all[result.CaseFail] == 0 && !interrupted {
		j.doubts = append(j.doubts, fmt.Sprintf("No case passed or failed on %s, since it supports none of those selected.", t.name))
	}
	for _, warning := range slices.Concat(outOfDate, t.known.Warnings, t.warnings) {
		// Targets may share a file.
		if !slices.Contains(j.warnings, warning) {
			j.warnings = append(j.warnings, warning)
		}
	}
	return all[result.CasePass] < len(t.outcomes)
}

func (p *Plan) save(dir string, saved result.Conformance, trials []*trial) error {
	if err := result.SaveConformance(dir, saved); err != nil {
		return err
	}
	for _, t := range trials {
		if name := t.candidate.NewKnownFailures; name != "" {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(t.known.Updated(p.suite, t.outcomes)), 0o666); err != nil {
				return fmt.Errorf("saving the known failures of %s: %w", t.name, err)
			}
		}
	}
	return reports.Render(dir, dir)
}
