package main

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

// wantNoNewContainerOrImage checks the engine when the test ends.
func wantNoNewContainerOrImage(t *testing.T) {
	list := func() []string { return append(testenv.Docker(t, "ps", "-aq"), testenv.Docker(t, "images", "-aq")...) }
	before := list()
	t.Cleanup(func() {
		if after := list(); !slices.Equal(after, before) {
			t.Errorf("the engine had %v, and now has %v", before, after)
		}
	})
}

func TestFailoverAndPartitionPassInContainers(t *testing.T) {
	testenv.NeedContainers(t)
	wantNoNewContainerOrImage(t)
	for _, name := range []string{"failover", "partition"} {
		dir := t.TempDir()
		code, stdout, stderr := brokerlab(t, dir, "run", name, "--runtime", "container", "--set", "workload.max_lag=1m", "--out", dir)
		if code != 0 {
			t.Fatalf("%s: exit %d\n%s%s", name, code, stdout, stderr)
		}
		if r := resultIn(t, dir); r.Verdict != "pass" || r.Messages.Acked == 0 || len(namesIn(t, filepath.Join(dir, "logs"))) < 3 {
			t.Errorf("%s: %+v, with the logs %v", name, r, namesIn(t, filepath.Join(dir, "logs")))
		}
	}
}

func TestCtrlCLeavesNoContainer(t *testing.T) {
	testenv.NeedContainers(t)
	for _, stage := range []string{"launching", "measuring"} {
		t.Run(stage, func(t *testing.T) {
			wantNoNewContainerOrImage(t)
			dir := t.TempDir()
			run := exec.CommandContext(t.Context(), testenv.Binary(t), append(quick, "--duration", "1h", "--runtime", "container", "--out", dir)...)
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
			if running := testenv.Docker(t, "ps", "-q", "--filter", "label=brokerlab.run"); stage == "measuring" && len(running) == 0 {
				t.Error("the node is not in a container")
			}
			send(t, -run.Process.Pid, syscall.SIGINT)
			_, _ = io.Copy(io.Discard, stderr)
			if left, _ := filepath.Glob(filepath.Join(dir, "data-*")); run.Wait() == nil || len(left) > 0 {
				t.Errorf("it ended with %v, and left %v", run.ProcessState, left)
			}
		})
	}
}
