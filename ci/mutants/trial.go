package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
)

// trialTimeout is far beyond any trial, so one that reaches it hangs.
const trialTimeout = 10 * time.Minute

// trial is a built-in scenario, or else one conformance case, run as a user would.
type trial struct {
	scenario string
	// flags are further arguments for a scenario, separated by spaces.
	flags string

	// conformance is the case's whole name, and nodes how many to launch for it, if more than one.
	conformance string
	nodes       int
}

func (t trial) String() string { return strings.TrimSpace(t.scenario + t.conformance + " " + t.flags) }

func (t trial) args() []string {
	if t.scenario != "" {
		return append([]string{"run", t.scenario}, strings.Fields(t.flags)...)
	}
	return []string{"conform", "--nodes", strconv.Itoa(max(1, t.nodes)), "--run", "^" + regexp.QuoteMeta(t.conformance) + "$"}
}

// run leaves the run's folder at dir, and its output beside it.
func (t trial) run(ctx context.Context, binary, dir string) (sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, append(t.args(), "--out", dir)...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	output, exit := cmd.CombinedOutput()
	if err := errors.Join(ctx.Err(), os.WriteFile(dir+".txt", output, 0o666)); err != nil {
		return sighting{}, err
	}
	s, err := t.load(dir)
	if err != nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return s, fmt.Errorf("no result (%w): %s", exit, lines[len(lines)-1])
	}
	return s, findPanic(filepath.Join(dir, runfolder.Logs))
}

func (t trial) load(dir string) (sighting, error) {
	if t.scenario != "" {
		r, err := result.Load(dir)
		if err != nil {
			return sighting{}, err
		}
		return sightingOfRun(r), nil
	}
	c, err := result.LoadConformance(dir)
	if err != nil {
		return sighting{}, err
	}
	return sightingOfCases(c), nil
}

var panicLine = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)

// findPanic also finds a crash that a fault hid, by killing or starting the node just then.
func findPanic(logs string) error {
	return filepath.WalkDir(logs, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if line := panicLine.Find(text); line != nil {
			return fmt.Errorf("a node crashed: %s has %q", entry.Name(), bytes.TrimSpace(line))
		}
		return err
	})
}
