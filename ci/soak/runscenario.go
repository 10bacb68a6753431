package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

// scenarioTimeout is far beyond any built-in, on any system, so a run that reaches it hangs.
const scenarioTimeout = 15 * time.Minute

// runScenario runs "brokerlab run" with these arguments, and leaves the run's folder at dir with the output in it.
func runScenario(ctx context.Context, binary, dir string, args []string) (r *result.Run, exitCode int, err error) {
	ctx, cancel := context.WithTimeout(ctx, scenarioTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, slices.Concat([]string{"run"}, args, []string{"--out", dir})...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	output, exit := cmd.CombinedOutput()
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, "output.txt"), output, 0o666)); err != nil {
		return nil, 0, err
	}
	if r, err = result.Load(dir); err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return nil, 0, fmt.Errorf("no result (%w): %s", errors.Join(exit, ctx.Err()), lines[len(lines)-1])
	}
	return r, cmd.ProcessState.ExitCode(), nil
}

// findings gives the verdict, and the count of each anomaly.
func findings(r *result.Run) string {
	found := string(r.Verdict)
	for _, a := range r.Anomalies {
		if a.Count > 0 {
			found += fmt.Sprintf(", %d %s", a.Count, a.Kind)
		}
	}
	return found
}
