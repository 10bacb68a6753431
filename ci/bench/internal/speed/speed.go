// Package speed owns the tables of docs/performance.md: what is measured for
// each row, in interleaved rounds, and how the figures are written.
package speed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/units"
)

// Options say what to measure, and with what.
type Options struct {
	// Binary is the brokerlab command, and Dir a folder for data.
	Binary, Dir string
	Rounds      int
	// Window is how long each measurement lasts.
	Window time.Duration
	// Only picks trials by "contender/name". Nil picks all.
	Only *regexp.Regexp
}

// figures are what one trial found, by name.
type figures map[string]float64

func (f figures) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		parts = append(parts, name+" "+number(f[name]))
	}
	return strings.Join(parts, ", ")
}

// trial is one measurement of one contender.
type trial struct {
	contender, name string
	measure         func(context.Context) (figures, error)
}

type bench struct {
	Options
	samples samples
	// warmings says for how long each set of JVMs was warmed, and what its compilers still took.
	warmings []string
	// cleanUps end what the current stage has started.
	cleanUps []func() error
}

// Run returns the tables, and how many targets they miss.
func Run(ctx context.Context, o Options) (tables string, missed int, err error) {
	b := &bench{Options: o, samples: samples{}}
	for _, stage := range []func(context.Context) error{b.alone, b.oneNode, b.threeNodes, b.otherBrokers} {
		err := stage(ctx)
		for _, cleanUp := range slices.Backward(b.cleanUps) {
			err = errors.Join(err, cleanUp())
		}
		if b.cleanUps = nil; err != nil {
			return "", 0, err
		}
	}
	tables, missed = render(sections, b.samples)
	m := host.Machine()
	method := fmt.Sprintf("Medians of %d rounds of %v, with the least and the most, on %d cores of %s with %s of memory, under Linux %s.",
		o.Rounds, o.Window, m.Cores, m.CPU, units.FormatBytes(m.MemoryBytes), m.Kernel)
	if len(b.warmings) > 0 {
		method += " The JVMs were warmed for " + strings.Join(b.warmings, ", ") + ", the share being what their compilers took of a core at the end."
	}
	return method + "\n" + tables, missed, nil
}

// Rewrite puts the tables into the page.
func Rewrite(path, tables string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	rewritten, err := replaceTables(string(page), tables)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, []byte(rewritten), 0o666)
}

func (b *bench) wants(t trial) bool {
	return b.Only == nil || b.Only.MatchString(t.contender+"/"+t.name)
}

// interleave makes every trial once a round, in random order, so that a machine's
// drift falls on all alike. A first round, which fills logs and caches, does not count.
func (b *bench) interleave(ctx context.Context, trials ...trial) error {
	trials = slices.DeleteFunc(trials, func(t trial) bool { return !b.wants(t) })
	if err := b.warm(ctx, trials); err != nil {
		return err
	}
	for round := range b.Rounds + 1 {
		rand.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
		for _, t := range trials {
			found, err := b.try(ctx, t, fmt.Sprint("round ", round))
			if err != nil {
				return err
			}
			for name, value := range found {
				if round > 0 {
					b.samples[t.contender+"/"+name] = append(b.samples[t.contender+"/"+name], value)
				}
			}
		}
	}
	return nil
}

func (b *bench) try(ctx context.Context, t trial, stage string) (figures, error) {
	found, err := t.measure(ctx)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, fmt.Errorf("%s/%s: %w", t.contender, t.name, err)
	}
	fmt.Fprintf(os.Stderr, "%s, %s/%s: %s\n", stage, t.contender, t.name, found)
	return found, nil
}
