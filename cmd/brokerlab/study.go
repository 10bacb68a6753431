package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/scenario"
)

// runStudy makes the runs of a gate, a search or a sweep, and sums them up.
func runStudy(cmd *cobra.Command, out string, study func(context.Context, scenario.Options) (scenario.Outcome, error)) error {
	binary, err := ownBinary()
	if err != nil {
		return err
	}
	ctx, interrupted, release := onSignals(cmd.Context())
	defer release()
	status := statusLine{out: os.Stderr}
	outcome, err := study(ctx, scenario.Options{
		Dir: out, Binary: binary, Command: repeatCommand(os.Args[1:]), Interrupt: interrupted, Progress: status.follow,
	})
	status.clear()
	if err != nil {
		return classify(err)
	}
	if err := summarise(outcome.Dir, outcome.Dir); err != nil {
		return classify(err)
	}
	return exitFor(outcome.Verdict)
}

// keyNamed lets the name of a flag, such as "size", stand for its scenario key.
func keyNamed(name string) string {
	for _, k := range keyFlags {
		if k.name == strings.TrimSpace(name) {
			return k.key
		}
	}
	return strings.TrimSpace(name)
}

// positive is a flag that is read as a scenario's values are. Zero is refused, since a plan takes it for its default.
type positive[T ~int64 | ~float64] struct {
	value *T
	text  string
	parse func(string) (T, error)
}

func (p *positive[T]) String() string { return p.text }
func (p *positive[T]) Type() string   { return "value" }

func (p *positive[T]) Set(text string) (err error) {
	if *p.value, err = p.parse(text); err == nil && *p.value <= 0 {
		return fmt.Errorf("%s is not above zero", text)
	}
	p.text = text
	return err
}
