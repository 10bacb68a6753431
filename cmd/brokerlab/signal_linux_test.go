package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// startLongRun returns once the load is under way, with the id of the broker's process.
func startLongRun(t *testing.T) (run *exec.Cmd, dir string, brokerPID int) {
	t.Helper()
	return startUntil(t, "measuring", append(quick, "--warmup", "500ms", "--duration", "1h")...)
}

// startUntil returns once a line of progress starts with stage.
func startUntil(t *testing.T, stage string, args ...string) (run *exec.Cmd, dir string, brokerPID int) {
	t.Helper()
	dir = t.TempDir()
	run = exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--out", dir)...)
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, err := run.StderrPipe()
	if err == nil {
		err = run.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); !strings.HasPrefix(lines.Text(), stage); {
		if !lines.Scan() {
			t.Fatalf("the run ended before %q", stage)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()

	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		if stat, _ := os.ReadFile(path); strings.Contains(string(stat), "(brokerlab) ") && strings.Fields(string(stat))[3] == strconv.Itoa(run.Process.Pid) {
			brokerPID, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return run, dir, brokerPID
		}
	}
	t.Fatal("the broker is not a process of its own")
	return nil, "", 0
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func send(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func wantPartialReport(t *testing.T, run *exec.Cmd, dir, reason string) {
	t.Helper()
	_ = run.Wait()
	r := resultIn(t, dir)
	if code := run.ProcessState.ExitCode(); code != exitInconclusive || r.Verdict != "inconclusive" || !strings.Contains(r.Reasons[0], reason) || r.Messages.Sent == 0 {
		t.Errorf("exit %d with %+v", code, r)
	}
}

func TestCtrlCLeavesAPartialReportAndNoProcess(t *testing.T) {
	t.Parallel()
	run, dir, broker := startLongRun(t)
	// A terminal signals the whole group.
	send(t, -run.Process.Pid, syscall.SIGINT)
	wantPartialReport(t, run, dir, "interrupted")
	if running(broker) {
		t.Error("the broker is still running")
	}
}

func TestCtrlCEndsARunWhoseBrokerHangs(t *testing.T) {
	t.Parallel()
	run, dir, broker := startLongRun(t)
	send(t, broker, syscall.SIGSTOP)
	send(t, -run.Process.Pid, syscall.SIGINT)
	wantPartialReport(t, run, dir, "interrupted")
	if running(broker) {
		t.Error("the broker is still running")
	}
}

func TestCtrlCEndsAConformanceRunWhoseBrokerHangs(t *testing.T) {
	t.Parallel()
	run, dir, broker := startUntil(t, "reference: 0 of", "conform")
	send(t, broker, syscall.SIGSTOP)
	send(t, -run.Process.Pid, syscall.SIGINT)
	_ = run.Wait()
	r, err := result.LoadConformance(dir)
	if err != nil {
		t.Fatal(err)
	}
	if code := run.ProcessState.ExitCode(); code != exitInconclusive || len(r.Cases) == r.Selected || !strings.Contains(r.Reasons[0], "interrupted") || running(broker) {
		t.Errorf("exit %d with %q, and the broker running is %v", code, r.Reasons, running(broker))
	}
}

func TestABrokerThatDiesEndsTheRunWithTheReason(t *testing.T) {
	t.Parallel()
	run, dir, broker := startLongRun(t)
	send(t, broker, syscall.SIGKILL)
	wantPartialReport(t, run, dir, "node 1 ended (signal: killed)")
}

func TestTheBrokerDiesWithARunThatIsKilled(t *testing.T) {
	t.Parallel()
	run, _, broker := startLongRun(t)
	send(t, run.Process.Pid, syscall.SIGKILL)
	_ = run.Wait()
	for deadline := time.Now().Add(time.Minute); running(broker); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			send(t, broker, syscall.SIGKILL)
			t.Fatal("the broker outlived the run")
		}
	}
}
