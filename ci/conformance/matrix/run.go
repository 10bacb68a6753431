package matrix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/linearizability"
)

// Options say where a run goes and who follows it.
type Options struct {
	// Dir is the run folder. Empty means a new one under ./brokerlab-runs.
	Dir string
	// Binary is the brokerlab command, which serves the reference broker.
	Binary string
	// Command is shown in the report as the way to repeat the run.
	Command string
	// Progress, if set, is called at each stage and after each case, one call at a time.
	Progress func(Progress)
}

// Progress is where a run has got to.
type Progress struct {
	Target string
	// Stage is "launching", "connecting" or "checking".
	Stage string
	// Total is zero until cases run.
	Total, Passed, Failed, Unsupported int
}

func (p *Progress) count(status result.Status) {
	switch status {
	case result.CasePass:
		p.Passed++
	case result.CaseFail:
		p.Failed++
	case result.CaseUnsupported:
		p.Unsupported++
	}
}

// Outcome is a run that has a report, whatever its verdict.
type Outcome struct {
	Dir     string
	Verdict linearizability.Verdict
	// Unreached counts the targets that could not be launched or reached.
	Unreached int
}

// trial is what became of one target.
type trial struct {
	*column
	options   Options
	candidate result.Candidate
	// outcomes is keyed by name, and lacks the cases that did not finish.
	outcomes map[string]result.Case
	// notRun counts the cases that came after the target had stopped answering.
	notRun   int
	warnings []string
	// undecided has a sentence for each experiment that came to no finding.
	undecided []string
	launches  int
	// err is why no case could be run.
	err error
}

// Run makes the run and saves its folder. It leaves no process running. Ending
// the context leaves a partial report. An error means that there is no report.
func (p *Plan) Run(ctx context.Context, options Options) (Outcome, error) {
	var files []string
	for _, c := range p.columns {
		files = append(files, c.newKnownFile())
	}
	suite, _ := p.suiteName()
	folder, err := runfolder.Make(options.Dir, "conform-"+suite, files...)
	if err != nil {
		return Outcome{}, err
	}
	options.Dir = folder.Dir
	started := time.Now()
	var trials []*trial
	var errs []error
	for _, c := range p.columns {
		t := &trial{column: c, options: options, outcomes: map[string]result.Case{}}
		t.candidate.Name, t.candidate.Launched, t.candidate.KnownFailures = c.name, c.launched(), c.knownPath
		if err := t.run(ctx, p); err != nil && ctx.Err() == nil {
			t.err, errs = err, append(errs, err)
		}
		trials = append(trials, t)
	}
	if len(errs) == len(trials) {
		folder.Discard()
		return Outcome{}, errors.Join(errs...)
	}
	saved := p.result(trials, ctx.Err() != nil)
	saved.Started, saved.DurationS, saved.Command = started, time.Since(started).Seconds(), options.Command
	if err := p.save(folder.Dir, saved, trials); err != nil {
		return Outcome{}, err
	}
	return Outcome{Dir: folder.Dir, Verdict: linearizability.Verdict(saved.Verdict), Unreached: len(errs)}, nil
}

func (t *trial) run(ctx context.Context, p *Plan) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if p.experiments != nil {
		return t.experiment(ctx, p.experiments)
	}
	cases := p.selected
	if !t.launched() {
		t.report(Progress{Stage: "connecting"})
		return t.check(ctx, cases, t.ref.Addresses(), nil)
	}
	t.report(Progress{Stage: "launching"})
	o := t.testbedOptions()
	o.Binary, o.Dir, o.LogDir = t.options.Binary, t.options.Dir, filepath.Join(t.options.Dir, runfolder.Logs, t.slug)
	cluster, err := testbed.Launch(ctx, o)
	if err != nil {
		return err
	}
	t.describe(cluster)
	// After Ctrl-C, nobody should wait for a hung broker to delete topics.
	defer context.AfterFunc(ctx, func() { _ = cluster.Close() })()
	defer t.close(cluster)
	return t.check(ctx, cases, cluster.Addresses(), cluster)
}

func (t *trial) close(cluster *testbed.Cluster) {
	select {
	case crash := <-cluster.Crashed():
		t.warnings = append(t.warnings, fmt.Sprintf("On %s, %v.", t.name, crash))
	default:
	}
	if leftover := cluster.Close(); leftover != nil {
		t.warnings = append(t.warnings, fmt.Sprintf("The run could not clean up after %s: %v.", t.name, leftover))
	}
}

func (t *trial) describe(cluster *testbed.Cluster) {
	t.candidate.Software, t.candidate.Version = cluster.Software()
	settings := cluster.Settings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		t.candidate.Settings = append(t.candidate.Settings, result.Setting{Group: "broker", Name: name, Value: settings[name]})
	}
}

func (t *trial) check(ctx context.Context, cases []check.Case, addresses []string, nodes check.Nodes) error {
	runner, err := check.NewRunner(ctx, addresses, nodes)
	if err != nil {
		return err
	}
	t.candidate.Nodes = runner.Brokers()
	var mu sync.Mutex
	progress := Progress{Stage: "checking", Total: len(cases)}
	t.report(progress)
	runner.Each(ctx, cases, func(_ check.Case, run func() result.Case) {
		outcome := run()
		if ctx.Err() != nil {
			// It was cut off, which is no fault of the broker's.
			return
		}
		outcome.Target, outcome.Known = t.name, t.known.Has(outcome.Name)
		mu.Lock()
		defer mu.Unlock()
		if outcome.Status == check.NotRun {
			t.notRun++
			return
		}
		t.outcomes[outcome.Name] = outcome
		progress.count(outcome.Status)
		t.report(progress)
	})
	return nil
}

func (t *trial) report(p Progress) {
	if p.Target = t.name; t.options.Progress != nil {
		t.options.Progress(p)
	}
}
