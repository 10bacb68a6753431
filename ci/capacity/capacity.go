// Package capacity owns the search for the highest rate at which a target meets
// a latency objective with no growing backlog.
package capacity

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	defaultObjective, defaultBound = "end_to_end_p99", "100ms"
	// producersObjective stands in where nobody consumes.
	producersObjective = "publish_p99"
	// A probe is a part of the scenario's own run, within these bounds. The shortest has three intervals.
	shortestProbe, longestProbe = 750 * time.Millisecond, 15 * time.Second
	// leastMessages is what a probe must send to say anything.
	leastMessages = 50
	highestRate   = 100_000_000
	// applicationStart is the first rate for an application, which cannot be loaded flat out.
	applicationStart = 200
	blame            = "the search"
)

// Plan is what to search.
type Plan struct {
	// Source's thresholds on latency are the objective, by default an end-to-end p99
	// of 100 ms. Its warm-up and duration are the confirming run's, and its rate is ignored.
	// Under a ceiling on the rate, the search starts there and not flat out.
	Source scenario.Source
	// Probe is the duration of a short run. Zero means a fifth of the scenario's.
	Probe time.Duration
}

// seeker is the state of one call of Run.
type seeker struct {
	*study.Study
	// confirming and probing lack only a rate.
	confirming, probing scenario.Source
	outline             scenario.Outline
	search              *search
	// confirmedWarnings are those of the run that gives the result.
	confirmedWarnings []string
}

// Run searches, and saves every run in one folder with the result. If a run
// cannot be made it returns an error, and keeps those that were.
func Run(ctx context.Context, plan Plan, options scenario.Options) (scenario.Outcome, error) {
	s, warnings, err := prepare(plan)
	if err != nil {
		return scenario.Outcome{}, badinput.Mark(err)
	}
	if s.Study, err = study.Begin(result.CapacityKind, s.outline.Name, options); err != nil {
		return scenario.Outcome{}, err
	}
	s.Warn(warnings...)
	s.Capacity = &result.Capacity{Target: s.outline.Target}
	for !s.search.done {
		made, err := s.try(ctx, s.search.next)
		if err != nil {
			return s.Finish(err)
		}
		if brokePromise(made.Run) {
			s.Verdict, s.Reasons = result.Fail, []string{"The target failed verification in " + made.Sample.Dir + study.Why(made.Run)}
			return s.Finish(nil)
		}
	}
	s.Warn(s.confirmedWarnings...)
	s.Capacity.MissedRate = s.search.ceiling(s.Capacity.Rate)
	conclude(&s.Study.Study, s.outline.MinThroughput)
	return s.Finish(nil)
}

func prepare(p Plan) (s *seeker, warnings []string, err error) {
	if p.Probe != 0 && p.Probe < shortestProbe {
		return nil, nil, fmt.Errorf("--probe must be at least %v, or a growing backlog could not be seen", shortestProbe)
	}
	asWritten, err := scenario.Load(study.With(p.Source, set("workload.rate", "search")))
	if err != nil {
		return nil, nil, err
	}
	o := asWritten.Outline()
	if o.Duration < max(shortestProbe, p.Probe) {
		return nil, nil, errors.New("the scenario's duration is that of the confirming run, and must be at least that of a probe, " + units.FormatDuration(max(shortestProbe, p.Probe)))
	}
	s = &seeker{outline: o}
	s.confirming, warnings = withObjective(p.Source, o)
	s.probing = s.confirming
	probe := o.Duration
	// Faults strike at their own times, which a shorter run would not keep.
	if !o.HasFaults {
		if probe = p.Probe; probe == 0 {
			probe = min(max(o.Duration/5, shortestProbe), longestProbe)
		}
		s.probing = study.With(s.confirming,
			set("workload.warmup", units.FormatDuration(min(o.Warmup/4, longestProbe))), set("workload.duration", units.FormatDuration(probe)))
	}
	least := math.Ceil(leastMessages / probe.Seconds())
	if s.search = newSearch(least, highestRate); o.MaxRate > 0 {
		if o.MaxRate < least {
			return nil, nil, fmt.Errorf("--max-rate must be at least %.0f, for a probe of %v to have enough messages", least, probe)
		}
		s.search.most, s.search.next.rate = o.MaxRate, o.MaxRate
	} else if o.HasApplication {
		s.search.next.rate = max(least, applicationStart)
	}
	return s, append(warnings, asWritten.Warnings()...), nil
}

func set(key, value string) scenario.Override {
	return scenario.Override{Flag: blame, Key: key, Value: value}
}

// withObjective leaves only thresholds on latency, since others may be missed by a rate that is too low.
func withObjective(source scenario.Source, o scenario.Outline) (_ scenario.Source, warnings []string) {
	thresholds, objective := o.Thresholds, defaultObjective
	if o.ProducersOnly {
		objective = producersObjective
	}
	if !slices.ContainsFunc(thresholds, func(name string) bool { return figure.Statistic(name) != "" }) {
		source = study.With(source, set("expect."+objective, defaultBound))
	}
	var ignored []string
	for _, name := range thresholds {
		if figure.Statistic(name) != "" {
			continue
		}
		if source = study.With(source, set("expect."+name, "none")); name != figure.Throughput {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) > 0 {
		warnings = append(warnings, "A search goes by latency, and ignores the thresholds on "+strings.Join(ignored, ", ")+".")
	}
	return source, warnings
}

// try makes the run of one step, and tells the search what became of it.
func (s *seeker) try(ctx context.Context, next step) (study.Run, error) {
	source, rate := s.probing, units.FormatNumber(next.rate)
	label, stage := "probe "+rate, "probing "+rateText(next.rate)
	if next.confirming {
		source, label, stage = s.confirming, "confirm "+rate, "confirming "+rateText(next.rate)
	} else if next.rate == 0 {
		rate, label, stage = "max", "flat out", "probing flat out"
		// Flat out there is no schedule, and no latency to speak of.
		source = study.With(source, set("workload.arrivals", "even"))
		for _, name := range figure.Latencies() {
			source = study.With(source, set("expect."+name, "none"))
		}
	}
	loaded, err := scenario.Load(study.With(source, set("workload.rate", rate)))
	if err != nil {
		return study.Run{}, err
	}
	made, err := s.Run(ctx, loaded, label, fmt.Sprintf("run %d: %s", len(s.Capacity.Trials)+1, stage))
	if err != nil {
		return made, err
	}
	a, limit, why := judge(made.Run)
	c := s.Capacity
	c.Trials = append(c.Trials, result.Trial{Sample: made.Sample, Rate: next.rate, Confirming: next.confirming, Held: a.held, Limit: limit, Why: why})
	c.Objective = nil
	for _, t := range made.Thresholds {
		if figure.Statistic(t.Name) != "" {
			c.Objective = append(c.Objective, t.Name+" "+t.Want)
		}
	}
	if s.search.answer(a); next.confirming && a.held {
		c.Rate, c.BytesPerS, c.Dir = next.rate, next.rate*float64(made.Load.SizeBytes), made.Sample.Dir
		s.confirmedWarnings = made.Warnings
	}
	return made, nil
}

func rateText(rate float64) string {
	if rate < 1000 {
		return units.FormatNumber(rate) + " msg/s"
	}
	return units.FormatCount(int64(rate)) + " msg/s"
}
