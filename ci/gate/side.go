package gate

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// Noise between runs far exceeds that within one, so many short runs tell more than a few long ones.
	shortWarmup, shortDuration = 250 * time.Millisecond, 750 * time.Millisecond
	maxSavedRuns               = 60
)

type side struct {
	result.Side
	role, scenarioName string
	flatOut            bool
	// scenario and length, that of one load, are zero if the side is saved.
	scenario *scenario.Scenario
	length   time.Duration
	// example is its first run, once it has one.
	example *result.Run
	machine result.Machine
	// failure is a sentence on its first run that failed, and doubt on its first that was inconclusive.
	failure, doubt string
}

func (s *side) add(made study.Run) {
	if s.example == nil {
		s.example, s.machine = made.Run, made.Machine
	}
	sample := made.Sample
	switch {
	case made.AsExpected:
	case made.Verdict == result.Fail:
		sample.Figures = map[string]float64{}
		s.failure = fmt.Sprintf("The %s failed verification in %s%s", s.role, sample.Dir, study.Why(made.Run))
	default:
		sample.Figures = map[string]float64{}
		s.doubt = cmp.Or(s.doubt, "The first is "+sample.Dir+study.Why(made.Run))
	}
	s.Runs = append(s.Runs, sample)
}

// openLive does nothing for a side that is saved.
func (s *side) openLive(source scenario.Source, given Side, other *side) (warnings []string, err error) {
	if s.Saved {
		return nil, nil
	}
	if given.Target != "" {
		source = study.With(source, scenario.Override{Flag: "--" + s.role, Key: "target", Value: given.Target})
	}
	source = study.With(source, given.Overrides...)
	asWritten, err := scenario.Load(source)
	if err != nil {
		return nil, err
	}
	outline := asWritten.Outline()
	if outline.Search {
		return nil, fmt.Errorf("%s asks for a capacity search, and a gate needs a rate; pass --rate with a number, or --rate max", outline.Name)
	}
	if !outline.HasFaults {
		// These come first, so that the user's own overrides win.
		source.Overrides = append(phasesLike(other), source.Overrides...)
	}
	for _, name := range outline.Thresholds {
		source = study.With(source, scenario.Override{Flag: "the gate", Key: "expect." + name, Value: "none"})
	}
	if s.scenario, err = scenario.Load(source); err != nil {
		return nil, err
	}
	warnings = slices.Clone(s.scenario.Warnings())
	if len(outline.Thresholds) > 0 {
		warnings = append(warnings, "A gate judges no single run's figures, so it ignores the thresholds on "+strings.Join(outline.Thresholds, ", ")+".")
	}
	outline = s.scenario.Outline()
	s.scenarioName, s.flatOut, s.length, s.Name = outline.Name, outline.Rate == 0, outline.Warmup+outline.Duration, outline.Target
	for _, o := range given.Overrides {
		// The target is named already, and as it was written it may hold a password.
		if !strings.Contains(o.Value, "://") {
			s.Name += ", " + login.Shown(o.Key+"="+o.Value)
		}
	}
	return warnings, nil
}

// phasesLike makes runs as long as saved ones were, or else short.
func phasesLike(other *side) []scenario.Override {
	warmup, duration := shortWarmup, shortDuration
	if r := other.example; r != nil && r.DurationS >= 0.001 {
		warmup, duration = time.Duration(math.Round(r.WarmupS*1e3))*time.Millisecond, time.Duration(math.Round(r.DurationS*1e3))*time.Millisecond
	}
	return []scenario.Override{
		{Flag: "the gate's warm-up", Key: "workload.warmup", Value: units.FormatDuration(warmup)},
		{Flag: "the gate's duration", Key: "workload.duration", Value: units.FormatDuration(duration)},
	}
}

// openSaved does nothing unless the side names a folder. A system's name means the same in every folder.
func (s *side) openSaved(given Side) error {
	dir := given.Target
	_, notSystem := target.Parse(target.System, dir, ".")
	if info, _ := os.Stat(dir); notSystem == nil || info == nil || !info.IsDir() {
		return nil
	}
	if len(given.Overrides) > 0 {
		return fmt.Errorf("%s: cannot change the saved results in %s", given.Overrides[0].Flag, dir)
	}
	s.Saved, s.Name = true, dir
	samples, err := s.readSaved(dir)
	if err != nil {
		return fmt.Errorf("--%s: %w", s.role, err)
	}
	for _, sample := range samples[:min(len(samples), maxSavedRuns)] {
		if sample.Dir = ""; sample.Verdict != result.Pass {
			sample.Figures = map[string]float64{}
		}
		s.Runs = append(s.Runs, sample)
	}
	if !slices.ContainsFunc(s.Runs, func(r result.Sample) bool { return len(r.Figures) > 0 }) {
		return fmt.Errorf("--%s: no run in %s passed, so it has no figures to compare", s.role, dir)
	}
	if slices.ContainsFunc(samples, func(r result.Sample) bool { return r.Verdict == result.Fail }) {
		s.failure = fmt.Sprintf("One of the %s's saved runs failed.", s.role)
	}
	return nil
}

func (s *side) readSaved(dir string) (samples []result.Sample, err error) {
	if result.IsConformance(dir) {
		return nil, fmt.Errorf("%s holds a conformance run, which has no figures", dir)
	}
	if !result.IsStudy(dir) {
		if s.example, err = result.Load(dir); err != nil {
			return nil, err
		}
		s.scenarioName, s.machine, s.flatOut = s.example.Name, s.example.Machine, s.example.Load.Rate == 0
		return []result.Sample{{Verdict: s.example.Verdict, Figures: figure.All(s.example)}}, nil
	}
	saved, err := result.LoadStudy(dir)
	switch {
	case err != nil:
		return nil, err
	case saved.Kind == result.GateKind:
		samples = saved.Gate.Candidate.Runs
	case saved.Kind == result.SweepKind && len(saved.Sweep.Variants) == 1:
		samples = saved.Sweep.Variants[0].Runs
	default:
		return nil, fmt.Errorf("%s holds runs of several settings; name one run, a gate, or a sweep that varies nothing", dir)
	}
	s.scenarioName, s.machine = saved.Name, saved.Machine
	if len(samples) == 0 || samples[0].Dir == "" {
		return nil, fmt.Errorf("%s holds no runs of its own", dir)
	}
	if s.example, err = result.Load(filepath.Join(dir, filepath.FromSlash(samples[0].Dir))); err != nil {
		return nil, fmt.Errorf("%w; keep every result.json of the folder", err)
	}
	s.flatOut = s.example.Load.Rate == 0
	return samples, nil
}
