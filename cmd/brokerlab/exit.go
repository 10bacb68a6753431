package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/reports"
)

const (
	exitFail         = 1
	exitBadInput     = 2
	exitCouldNotRun  = 3
	exitInconclusive = 4
)

// exitError ends the program with a code. Without an error, the output has said why.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.err) }

func badInput(err error) error { return exitError{exitBadInput, err} }

// classify gives an error from the packages its exit code.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, badinput.Err), errors.Is(err, reports.ErrBadResult):
		return badInput(err)
	default:
		return exitError{exitCouldNotRun, err}
	}
}

func exitFor(verdict linearizability.Verdict) error {
	switch verdict {
	case linearizability.Pass:
		return nil
	case linearizability.Fail:
		return exitError{code: exitFail}
	default:
		return exitError{code: exitInconclusive}
	}
}

func flagError(cmd *cobra.Command, err error) error {
	if unknown, isUnknown := errors.AsType[*pflag.NotExistError](err); isUnknown {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if nearest, found := yamlfile.Nearest(unknown.GetSpecifiedName(), names); found {
			return fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}
