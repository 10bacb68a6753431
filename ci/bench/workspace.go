package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
)

const (
	commandPackage = "github.com/brokerlab/brokerlab/cmd/brokerlab"
	// endingTime is how long an interrupted command has to clean up.
	endingTime = 30 * time.Second
)

// workspace is a folder for builds, which goes at the end, and the working tree's brokerlab command.
type workspace struct {
	dir, binary string
	passedOn    []string
}

// build compiles the checkout that holds a folder.
func (w workspace) build(ctx context.Context, name, checkout string, flags ...string) (binary string, err error) {
	fmt.Fprintln(os.Stderr, "building", name)
	if binary = filepath.Join(w.dir, name); runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := command(ctx, "go", slices.Concat([]string{"build", "-trimpath", "-o", binary}, flags, []string{commandPackage})...)
	// An interrupted build leaves its scratch files, which thus go with the folder.
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+w.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return binary, nil
}

func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, endingTime
	return cmd
}

// study runs a gate or a search into a folder, whatever its verdict.
func (w workspace) study(ctx context.Context, out string, args ...string) (*result.Study, error) {
	cmd := command(ctx, w.binary, slices.Concat(args, w.passedOn, []string{"--out", out})...)
	output, err := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); ctx.Err() != nil || err != nil && code != exitFail && code != exitInconclusive {
		return nil, fmt.Errorf("brokerlab %s: %w\n%s", args[0], err, output[max(0, len(output)-1000):])
	}
	return result.LoadStudy(out)
}

// resultsFolder makes a folder that outlasts the workspace.
func resultsFolder(name string) (string, error) {
	folder, err := runfolder.Make("", name)
	if err == nil {
		fmt.Println("The results go to", folder.Dir)
	}
	return folder.Dir, err
}
