// Command mutants owns the proof that the harness catches bugs. It plants known
// ones in the reference broker, one to a build, and runs the scenario or the
// conformance case that should expose each. Run it from a checkout.
//
//	go run ./ci/mutants [-parallel N] [NAME...]   each is caught, and the unedited broker passes the same trials
//	go run ./ci/mutants -list                     what each is, and what catches it
//	go run ./ci/mutants -check                    each still applies and compiles
//	go run ./ci/mutants -unaided [-seed N]        how many a minute of random-faults finds
//
// It prints the count last. It exits with 1 unless all were caught, and then keeps
// the evidence in a temporary folder that it names. No trial is run twice.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

const (
	exitFail        = 1
	exitBadInput    = 2
	exitInterrupted = 4
)

type options struct {
	mutants                    []mutant
	parallel                   int
	seed                       uint64
	list, check, unaided, keep bool
}

func main() {
	// A closed pipe must not kill the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	o, err := parse(os.Args[1:])
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(exitBadInput)
	case o.list:
		for _, m := range o.mutants {
			fmt.Println(m.describe())
		}
	default:
		os.Exit(run(o))
	}
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("mutants", flag.ExitOnError)
	// A trial mostly waits for the broker's timers.
	flags.IntVar(&o.parallel, "parallel", min(2*runtime.NumCPU(), 16), "how many trials at once")
	flags.BoolVar(&o.list, "list", false, "describe the mutants, and run nothing")
	flags.BoolVar(&o.check, "check", false, "only check that each applies and compiles")
	flags.BoolVar(&o.unaided, "unaided", false, "run random-faults for a minute on each, in place of its own trial")
	flags.Uint64Var(&o.seed, "seed", 1, "deals the faults of -unaided")
	flags.BoolVar(&o.keep, "keep", false, "keep every binary and run folder")
	_ = flags.Parse(args) // It exits on an error.
	switch {
	case o.parallel < 1:
		return o, errors.New("-parallel must be 1 or more")
	case o.list && o.check || o.unaided && (o.list || o.check):
		return o, errors.New("choose one of -list, -check and -unaided")
	}
	o.mutants, err = choose(flags.Args())
	return o, err
}

func run(o options) (exitCode int) {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	w, err := newWorkshop(ctx, o.keep)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		return exitFail
	}
	mode := hunt
	if o.check {
		mode = check
	} else if o.unaided {
		mode = unaided
	}
	count, ok := mode(ctx, w, o)
	if ctx.Err() != nil {
		count, exitCode = "interrupted", exitInterrupted
	} else if !ok {
		exitCode = exitFail
	}
	if o.keep || exitCode == exitFail && !o.check {
		fmt.Println("The evidence is in", w.dir)
	} else if err := os.RemoveAll(w.dir); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
	}
	fmt.Println(count)
	return exitCode
}
