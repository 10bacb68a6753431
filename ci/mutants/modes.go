package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A mode returns the line to print last, and whether all went as it should.

func check(ctx context.Context, w *workshop, o options) (count string, ok bool) {
	sound := 0
	for _, m := range o.mutants {
		if err := w.compile(ctx, m); err == nil {
			sound++
		} else if ctx.Err() == nil {
			fmt.Printf("STALE %s: %v\n", m.name, err)
		}
	}
	return fmt.Sprintf("%d of %d apply and compile", sound, len(o.mutants)), sound == len(o.mutants)
}

func hunt(ctx context.Context, w *workshop, o options) (count string, ok bool) {
	caught, _ := tryAll(ctx, w, o, func(m mutant, s sighting) bool { return s.shows(m.anomaly) })
	return fmt.Sprintf("caught %d of %d", caught, len(o.mutants)), caught == len(o.mutants)
}

// unaided is a measurement, so a mutant that survives is no failure.
func unaided(ctx context.Context, w *workshop, o options) (count string, ok bool) {
	for i := range o.mutants {
		o.mutants[i].trial = trial{scenario: "random-faults", flags: fmt.Sprintf("--duration 1m --seed %d", o.seed)}
	}
	found, sound := tryAll(ctx, w, o, func(_ mutant, s sighting) bool { return s.showsAny() })
	return fmt.Sprintf("random-faults found %d of %d, in a minute each with seed %d", found, len(o.mutants), o.seed), sound
}

// attempt is one trial of one build.
type attempt struct {
	sighting
	err  error
	took time.Duration
}

func (a attempt) String() string {
	if a.err != nil {
		return a.err.Error()
	}
	return fmt.Sprintf("%v (%.0f s)", a.sighting, a.took.Seconds())
}

func try(ctx context.Context, t trial, build func() (string, error), dir string) (a attempt) {
	binary, err := build()
	if err != nil {
		return attempt{err: err}
	}
	began := time.Now()
	a.sighting, a.err = t.run(ctx, binary, dir)
	a.took = time.Since(began)
	return a
}

// tryAll runs each mutant's trial on it, and each distinct trial once on the
// unedited broker. Sound means that the unedited broker passed them all.
func tryAll(ctx context.Context, w *workshop, o options, exposed func(mutant, sighting) bool) (caught int, sound bool) {
	buildUnedited := sync.OnceValues(func() (string, error) { return w.build(ctx, mutant{name: unedited}) })
	var running errgroup.Group
	running.SetLimit(o.parallel)
	report := func(word, name string, what any) {
		if ctx.Err() == nil {
			fmt.Printf("%-11s %s: %v\n", word, name, what)
		}
	}
	passes := map[trial]*bool{}
	shown := make([]bool, len(o.mutants))
	for i, m := range o.mutants {
		if ctx.Err() != nil {
			break
		}
		if passes[m.trial] == nil {
			passed := new(bool)
			passes[m.trial] = passed
			running.Go(func() error {
				dir := filepath.Join(w.dir, unedited, "for-"+m.name)
				a := try(ctx, m.trial, buildUnedited, dir)
				if *passed = a.err == nil && a.passed(); *passed {
					report("unedited", m.trial.String(), a)
					w.discard(dir)
				} else {
					report("NO CONTROL", m.trial.String()+", on the unedited broker", a)
				}
				return nil
			})
		}
		running.Go(func() error {
			dir := filepath.Join(w.dir, m.name)
			a := try(ctx, m.trial, func() (string, error) { return w.build(ctx, m) }, filepath.Join(dir, "run"))
			if shown[i] = a.err == nil && exposed(m, a.sighting); shown[i] {
				report("exposed", m.name, a)
				w.discard(dir)
			} else {
				report("SURVIVED", m.name, a)
			}
			return nil
		})
	}
	_ = running.Wait() // None returns an error.
	sound = true
	for i, m := range o.mutants {
		passed := passes[m.trial] != nil && *passes[m.trial]
		if sound = sound && passed; shown[i] && passed {
			caught++
		} else if shown[i] {
			report("NOT COUNTED", m.name, "the unedited broker did not pass its trial")
		}
	}
	return caught, sound
}
