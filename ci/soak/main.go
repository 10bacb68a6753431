// Command soak owns the long checks: of the reference broker's replication, on
// three processes, of the harness's memory, and of the built-in scenarios. Run it
// from a checkout, since it builds the broker.
//
//	go run ./ci/soak kills [-n 50] [-seed N]   kill -9 under load loses nothing, and the replicas end identical
//	go run ./ci/soak failover [-n 20]          how long writes stop when their leader is killed
//	go run ./ci/soak steady [-duration 10m]    flat-out load causes no election and no failover
//	go run ./ci/soak memory [-duration 5m]     the harness's peak memory is level, and its history small
//	go run ./ci/soak scenarios [-n 10]         each built-in scenario gives the verdict and the anomalies that it states
//	go run ./ci/soak seeds [-n 100]            random-faults raises no alarm, in any delivery mode
//
// It exits with 1 on failure, and then keeps the evidence in a temporary folder
// that it names. After a pass or Ctrl-C it leaves nothing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	exitFail        = 1
	exitBadInput    = 2
	exitInterrupted = 4

	usage = "usage: soak kills [-n 50] [-seed N] | failover [-n 20] | steady [-duration 10m] | memory [-duration 5m] [-size 1KiB]\n" +
		"     | scenarios [-n 10] [-target reference] [-run REGEXP] [-parallel 1] [-- FLAGS OF brokerlab run]\n" +
		"     | seeds [-n 100] [-first 1] [-target reference] [-parallel 1] [-- FLAGS OF brokerlab run]"
)

// workspace is a folder for all that a soak writes, and the brokerlab command.
type workspace struct{ dir, binary string }

type soak func(context.Context, workspace) error

func main() {
	// A closed pipe must not kill the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	chosen, err := parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "soak: %v\n%s\n", err, usage)
		os.Exit(exitBadInput)
	}
	os.Exit(run(chosen))
}

func parse(args []string) (soak, error) {
	if len(args) == 0 {
		return nil, errors.New("name a soak")
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	n, duration := 1, time.Second
	var chosen soak
	switch args[0] {
	case "kills":
		flags.IntVar(&n, "n", 50, "how many kills")
		seed := flags.Uint64("seed", uint64(rand.Uint32()), "decides the victims and the pauses")
		chosen = func(ctx context.Context, w workspace) error { return kills(ctx, w, n, *seed) }
	case "failover":
		flags.IntVar(&n, "n", 20, "how many kills")
		chosen = func(ctx context.Context, w workspace) error { return failover(ctx, w, n) }
	case "steady":
		flags.DurationVar(&duration, "duration", 10*time.Minute, "how long the load lasts")
		chosen = func(ctx context.Context, w workspace) error { return steady(ctx, w, duration) }
	case "memory":
		flags.DurationVar(&duration, "duration", 5*time.Minute, "how long the long run lasts; the short one is a tenth of it")
		size := flags.String("size", "1KiB", "of each message")
		chosen = func(ctx context.Context, w workspace) error { return memory(ctx, w, duration/10, duration, *size) }
	case "scenarios":
		return parseScenarios(flags, args[1:])
	case "seeds":
		return parseSeeds(flags, args[1:])
	default:
		return nil, fmt.Errorf("there is no soak %q", args[0])
	}
	_ = flags.Parse(args[1:]) // It exits on an error.
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case n < 1:
		return nil, errors.New("-n must be 1 or more")
	case duration < time.Second:
		return nil, errors.New("-duration must be 1s or more")
	}
	return chosen, nil
}

func run(chosen soak) (exitCode int) {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	dir, err := os.MkdirTemp("", "brokerlab-soak-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		return exitFail
	}
	binary, err := build(ctx, dir)
	if err == nil {
		err = chosen(ctx, workspace{dir, binary})
	}
	switch {
	case ctx.Err() != nil:
		fmt.Println("INTERRUPTED")
		exitCode = exitInterrupted
	case err != nil:
		fmt.Printf("FAIL: %v\nThe evidence is in %s\n", err, dir)
		return exitFail
	default:
		fmt.Println("PASS")
	}
	if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
	}
	return exitCode
}

func build(ctx context.Context, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "brokerlab")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/brokerlab/brokerlab/cmd/brokerlab")
	// An interrupted build leaves its scratch files, which thus go with the folder.
	cmd.Env = append(os.Environ(), "GOTMPDIR="+dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building brokerlab: %w\n%s", err, out)
	}
	return binary, nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
