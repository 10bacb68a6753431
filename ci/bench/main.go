// Command bench owns this project's own measurements: its speed, its use of the gate and the
// capacity search, and the evidence that those work. Run it from a checkout's root, on a quiet machine.
//
//	go run ./ci/bench [-only REGEXP] [-rounds 5] [-window 2s]   measure the tables of docs/performance.md
//	go run ./ci/bench against REVISION       gate the working tree's broker against a git revision's
//	go run ./ci/bench calibrate [-same 10] [-slower 5]   count the verdicts between identical builds, and against slower ones
//	go run ./ci/bench capacity [-n 3] [-limit 20MiB]     see whether searches agree, and find a known limit
//
// What follows -- goes to brokerlab gate or brokerlab capacity. Against exits as
// the gate does, and the others with 1 if they miss their targets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/brokerlab/brokerlab/ci/bench/internal/speed"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	exitFail         = 1
	exitBadInput     = 2
	exitCouldNotRun  = 3
	exitInconclusive = 4

	usage = "usage: bench [-only REGEXP] [-rounds 5] [-window 2s] | against REVISION | calibrate [-same 10] [-slower 5] | capacity [-n 3] [-limit 20MiB], then [-- ARGUMENTS OF brokerlab]"
)

// errMissed means that the output has said which target was missed.
var errMissed = errors.New("a target was missed")

type job func(context.Context, workspace) error

func main() {
	// A closed pipe must not kill the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if len(os.Args) == 3 && os.Args[1] == speed.FloorArgument {
		log.Fatal(speed.ServeFloor(os.Args[2]))
	}
	chosen, passedOn, err := parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %v\n%s\n", err, usage)
		os.Exit(exitBadInput)
	}
	os.Exit(run(chosen, passedOn))
}

func parse(args []string) (chosen job, passedOn []string, err error) {
	if i := slices.Index(args, "--"); i >= 0 {
		args, passedOn = args[:i], args[i+1:]
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		args = append([]string{"speed"}, args...)
	}
	flags, operands := flag.NewFlagSet(args[0], flag.ExitOnError), 0
	switch args[0] {
	case "speed":
		var o speed.Options
		flags.IntVar(&o.Rounds, "rounds", leastRounds, "how many times to make each trial")
		flags.DurationVar(&o.Window, "window", 2*time.Second, "how long each measures")
		flags.Func("only", "a `regexp` for the trials to make, such as 'reference/single'; the page is then left alone", func(text string) (err error) {
			o.Only, err = regexp.Compile(text)
			return err
		})
		chosen = func(ctx context.Context, w workspace) error { return tables(ctx, w, o) }
	case "against":
		operands = 1
		chosen = func(ctx context.Context, w workspace) error { return against(ctx, w, flags.Arg(0)) }
	case "calibrate":
		same := flags.Uint("same", 10, "how many gates between identical builds")
		slower := flags.Uint("slower", 5, "how many gates against each slower build")
		chosen = func(ctx context.Context, w workspace) error { return calibrate(ctx, w, int(*same), int(*slower)) }
	case "capacity":
		n, limit := flags.Uint("n", 3, "how many searches in a row"), int64(20*units.MiB)
		flags.Func("limit", "`bytes` a second that the last search gets through, or 0 to skip it (default 20MiB)", func(text string) (err error) {
			limit, err = units.ParseBytes(text)
			return err
		})
		chosen = func(ctx context.Context, w workspace) error { return searches(ctx, w, int(*n), limit) }
	default:
		return nil, nil, fmt.Errorf("there is no job %q", args[0])
	}
	_ = flags.Parse(args[1:]) // It exits on an error.
	if flags.NArg() != operands {
		return nil, nil, fmt.Errorf("%s takes %d arguments besides its flags, and got %d", args[0], operands, flags.NArg())
	}
	return chosen, passedOn, nil
}

func run(chosen job, passedOn []string) (exitCode int) {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	dir, err := os.MkdirTemp("", "brokerlab-bench-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		return exitCouldNotRun
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w := workspace{dir: dir, passedOn: passedOn}
	if w.binary, err = w.build(ctx, "working-tree", "."); err == nil {
		err = chosen(ctx, w)
	}
	gate, isGate := err.(*exec.ExitError) //nolint:errorlint // Only the gate's own exit comes unwrapped.
	switch {
	case ctx.Err() != nil:
		fmt.Println("INTERRUPTED")
		return exitInconclusive
	case err == nil:
		return 0
	case errors.Is(err, errMissed):
		return exitFail
	case isGate:
		return gate.ExitCode()
	default:
		fmt.Fprintln(os.Stderr, "bench:", err)
		return exitCouldNotRun
	}
}

// report prints whether a target was met.
func report(met bool, format string, args ...any) error {
	if met {
		fmt.Printf("MET     "+format+"\n", args...)
		return nil
	}
	fmt.Printf("MISSED  "+format+"\n", args...)
	return errMissed
}
