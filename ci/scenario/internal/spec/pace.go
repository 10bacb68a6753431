package spec

import (
	"cmp"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	maxSteps = 100
	// leastBase keeps a ramp's warm-up from being empty.
	leastBase = 0.001
)

func paceKeys(p *shape.Pace) []key {
	is := func(name string) func() bool { return func() bool { return p.Shape == name } }
	shapes := choice(&p.Shape, shape.Constant, shape.Ramp, shape.Steps, shape.Bursts)
	readShape := func(text string) error {
		if _, misplaced := yamlfile.Match(text, []string{shape.Poisson}); misplaced {
			return errors.New("poisson goes with any shape, so it has a key of its own; pass --arrivals poisson, or set workload.arrivals")
		}
		return shapes.read(text)
	}
	return []key{
		{"workload.arrivals", shape.Even, choice(&p.Arrivals, shape.Even, shape.Poisson)},
		{"workload.shape", shape.Constant, codec{readShape, shapes.write}},
		{"workload.base_load", "10%", onlyIf(func() bool { return p.Varies() }, share(&p.Base))},
		{"workload.steps", "5", onlyIf(is(shape.Steps), count(&p.Steps, 2, maxSteps))},
		{"workload.burst_every", "1s", onlyIf(is(shape.Bursts), duration(&p.Every, 2*time.Millisecond, maxRun))},
		{"workload.burst_length", "200ms", onlyIf(is(shape.Bursts), duration(&p.Length, time.Millisecond, maxRun))},
	}
}

func (d *draft) resolvePace(s *Scenario) error {
	w, p, cause := &s.Workload, &s.Workload.Pace, d.last("workload.shape")
	if w.Search && p.Varies() {
		return cause.errorf("a search finds the highest constant rate, and cannot follow the shape %s; pass --shape constant", p.Shape)
	}
	if w.isFlatOut() {
		var scheduled []string
		if p.Varies() {
			scheduled = append(scheduled, "workload.shape")
		}
		if p.Arrivals != shape.Even {
			scheduled = append(scheduled, "workload.arrivals")
		}
		if err := d.overrule(d.last("workload.rate"), "a rate: flat out there is no schedule", scheduled...); err != nil {
			return err
		}
		if p.Varies() {
			cause = d.last("workload.rate")
		}
		p.Shape, p.Arrivals = shape.Constant, shape.Even
	}
	var base, steps, bursts error
	if !p.Varies() {
		p.Base, base = 0, d.overrule(cause, "workload.shape ramp, steps or bursts", "workload.base_load")
	}
	if p.Shape != shape.Steps {
		p.Steps, steps = 0, d.overrule(cause, "workload.shape steps", "workload.steps")
	}
	if p.Shape != shape.Bursts {
		p.Every, p.Length, bursts = 0, 0, d.overrule(cause, "workload.shape bursts", "workload.burst_every", "workload.burst_length")
	}
	return cmp.Or(base, steps, bursts, d.checkPace(w))
}

func (w *Workload) isFlatOut() bool { return w.Rate == 0 && !w.Search }

func (d *draft) checkPace(w *Workload) error {
	switch p := w.Pace; {
	case !p.Varies():
	case p.Shape != shape.Bursts && p.Base < leastBase:
		return d.last("workload.base_load").errorf("the shape %s starts from at least 0.1%% of the rate, so that the warm-up has traffic", p.Shape)
	case p.Shape != shape.Bursts:
	case p.Length >= p.Every:
		return d.last("workload.burst_every", "workload.burst_length").errorf("bursts of %s in every %s leave no time between them; shorten workload.burst_length",
			units.FormatDuration(p.Length), units.FormatDuration(p.Every))
	case p.Every > w.Duration:
		return d.last("workload.burst_every", "workload.duration").errorf("a duration of %s holds no whole cycle of bursts in every %s; lengthen it",
			units.FormatDuration(w.Duration), units.FormatDuration(p.Every))
	}
	return nil
}
