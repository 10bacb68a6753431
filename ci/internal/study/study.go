// Package study owns what gates, capacity searches and sweeps share: a folder of
// runs, made one after another, with one result and one report over them all.
package study

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/reports"
)

// runsFolder holds the run folders.
const runsFolder = "runs"

// ErrStopped means that a run was interrupted, or never began, and so says nothing.
var ErrStopped = errors.New("interrupted")

// Study is a result in the making.
type Study struct {
	result.Study
	options scenario.Options
	folder  runfolder.Folder
	made    int
}

// Begin makes the folder.
func Begin(kind result.Kind, name string, options scenario.Options) (*Study, error) {
	// The logs of a first run that could not be made do not stand in the way of another try.
	if earlier, _ := fs.Glob(os.DirFS(options.Dir), runsFolder+"/*/result.json"); len(earlier) > 0 {
		return nil, badinput.Mark(fmt.Errorf("%s already holds runs; choose another --out", options.Dir))
	}
	folder, err := runfolder.Make(options.Dir, string(kind)+"-"+name)
	if err != nil {
		return nil, err
	}
	return &Study{
		Study:   result.Study{Kind: kind, Name: name, Verdict: result.Inconclusive, Started: time.Now(), Machine: host.Machine(), Command: options.Command},
		options: options, folder: folder,
	}, nil
}

// Run is one run of a study.
type Run struct {
	*result.Run
	Sample result.Sample
	// AsExpected means that it gave the verdict that its scenario states, which by default is a pass.
	AsExpected bool
}

// Run makes a run in a folder that is named after the label. The stage is all the progress that is shown.
func (s *Study) Run(ctx context.Context, what *scenario.Scenario, label, stage string) (Run, error) {
	if s.stopped(ctx) {
		return Run{}, ErrStopped
	}
	if s.options.Progress != nil {
		s.options.Progress(scenario.Progress{Stage: stage})
	}
	dir := path.Join(runsFolder, fmt.Sprintf("%03d-%s", s.made+1, runfolder.FileName(label)))
	options := s.options
	options.Dir, options.Progress = filepath.Join(s.folder.Dir, filepath.FromSlash(dir)), nil
	outcome, err := what.Run(ctx, options)
	// A promise that was broken stays broken, however the run ended.
	if s.stopped(ctx) && outcome.Verdict != linearizability.Fail {
		return Run{}, ErrStopped
	} else if err != nil {
		return Run{}, fmt.Errorf("%s: %w", stage, err)
	}
	s.made++
	s.options.SpentBytes += outcome.SpentBytes
	saved, err := result.Load(outcome.Dir)
	if err != nil {
		return Run{}, err
	}
	return Run{Run: saved, AsExpected: outcome.AsExpected, Sample: result.Sample{Dir: dir, Verdict: saved.Verdict, Figures: figure.All(saved)}}, nil
}

func (s *Study) stopped(ctx context.Context) bool {
	select {
	case <-s.options.Interrupt:
		return true
	default:
		return ctx.Err() != nil
	}
}

// Warn adds the warnings that are new.
func (s *Study) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(s.Warnings, warning) {
			s.Warnings = append(s.Warnings, warning)
		}
	}
}

// Finish saves the study and renders it. It takes what ended the study early, if
// anything did: that voids a pass, and is returned unless it was an interruption.
func (s *Study) Finish(cause error) (scenario.Outcome, error) {
	if cause != nil && s.made == 0 {
		// Remove refuses a folder that is not empty.
		_ = os.Remove(filepath.Join(s.folder.Dir, runsFolder))
		s.folder.Discard()
		return scenario.Outcome{}, cause
	}
	if cause != nil {
		s.Reasons = append(s.Reasons, fmt.Sprintf("It was cut short: %v.", cause))
		if s.Verdict == result.Pass {
			s.Verdict = result.Inconclusive
		}
	}
	s.ElapsedS = time.Since(s.Started).Seconds()
	dir := s.folder.Dir
	if err := result.SaveStudy(dir, s.Study); err != nil {
		return scenario.Outcome{}, errors.Join(cause, err)
	}
	if err := reports.Render(dir, dir); err != nil {
		return scenario.Outcome{}, errors.Join(cause, err)
	}
	outcome := scenario.Outcome{Dir: dir, Verdict: linearizability.Verdict(s.Verdict), AsExpected: s.Verdict == result.Pass, Reasons: s.Reasons}
	if cause == nil || errors.Is(cause, ErrStopped) || errors.Is(cause, scenario.ErrCeiling) {
		return outcome, nil
	}
	return outcome, fmt.Errorf("%w; the runs before it are in %s", cause, dir)
}

// With returns a source with more overrides, and leaves the first as it was.
func With(source scenario.Source, overrides ...scenario.Override) scenario.Source {
	source.Overrides = slices.Concat(source.Overrides, overrides)
	return source
}

// Why quotes the first of a run's reasons, after a colon.
func Why(r *result.Run) string {
	if len(r.Reasons) == 0 {
		return "."
	}
	return ": " + r.Reasons[0]
}
