package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// levelGrowth is how much higher the long run's peak may be, and still count as level.
	levelGrowth           = 1.25
	maxHistoryBytesPerMsg = 16
	peakEvery             = 10 * time.Millisecond
)

// footprint is what one flat-out run cost the harness.
type footprint struct {
	duration                          time.Duration
	verdict                           result.Verdict
	messages, peakBytes, historyBytes int64
}

func (f footprint) bytesPerMessage() float64 { return float64(f.historyBytes) / float64(f.messages) }

// memory compares a short flat-out run with a long one.
func memory(ctx context.Context, w workspace, short, long time.Duration, size string) error {
	var runs [2]footprint
	fmt.Printf("%-10s %14s %12s %22s  %s\n", "duration", "messages", "peak memory", "history, per message", "verdict")
	for i, duration := range []time.Duration{short, long} {
		f, err := measureFootprint(ctx, w, filepath.Join(w.dir, fmt.Sprint("run-", i+1)), duration, size)
		if err != nil {
			return err
		}
		runs[i] = f
		fmt.Printf("%-10v %14s %12s %16.1f bytes  %s\n",
			duration, units.FormatCount(f.messages), units.FormatBytes(f.peakBytes), f.bytesPerMessage(), f.verdict)
	}
	return judgeFootprints(runs[0], runs[1])
}

func judgeFootprints(short, long footprint) error {
	var errs []error
	for _, f := range []footprint{short, long} {
		if f.verdict != result.Pass {
			errs = append(errs, fmt.Errorf("the verdict on the run of %v is %s", f.duration, f.verdict))
		}
		if each := f.bytesPerMessage(); each > maxHistoryBytesPerMsg {
			errs = append(errs, fmt.Errorf("the history of the run of %v takes %.1f bytes a message, above %d", f.duration, each, maxHistoryBytesPerMsg))
		}
	}
	if growth := float64(long.peakBytes) / float64(short.peakBytes); growth > levelGrowth {
		errs = append(errs, fmt.Errorf("peak memory grew %.2f times, above %v", growth, levelGrowth))
	}
	return errors.Join(errs...)
}

func measureFootprint(ctx context.Context, w workspace, dir string, duration time.Duration, size string) (footprint, error) {
	f := footprint{duration: duration}
	cmd := exec.CommandContext(ctx, w.binary, "run", "flat-out", "--duration", duration.String(), "--size", size, "--out", dir)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return f, err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var exitErr error
	for running := true; running; {
		f.peakBytes = max(f.peakBytes, peakBytesOf(cmd.Process.Pid))
		select {
		case exitErr = <-exited:
			running = false
		case <-time.After(peakEvery):
		}
	}
	saved, err := result.Load(dir)
	if err != nil {
		return f, fmt.Errorf("the run left no result: %w\n%s", errors.Join(exitErr, err), &output)
	}
	history, err := os.Stat(filepath.Join(dir, "history.bin"))
	if err != nil {
		return f, err
	}
	if f.peakBytes == 0 {
		return f, errors.New("measuring a process's peak memory needs Linux's /proc")
	}
	f.verdict, f.messages, f.historyBytes = saved.Verdict, saved.Messages.Sent, history.Size()
	return f, nil
}

// peakBytesOf asks while the process lives, since the figure that comes with
// its exit status would be its broker's if that were higher.
func peakBytesOf(pid int) int64 {
	var kibibytes int64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, _ = fmt.Sscan(string(rest), &kibibytes) // A process that has gone gives 0.
	return kibibytes * units.KiB
}
