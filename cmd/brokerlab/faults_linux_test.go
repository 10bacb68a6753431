package main

import (
	"syscall"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestCtrlCInTheMiddleOfAFaultLeavesAReportAndNoProcess(t *testing.T) {
	t.Parallel()
	run, dir, broker := startUntil(t, "at ", append(quick, "--set", "faults={at: 0s, do: pause, for: 1h}")...)
	send(t, -run.Process.Pid, syscall.SIGINT)
	wantPartialReport(t, run, dir, "interrupted")
	if r, err := result.Load(dir); err != nil || len(r.Faults) != 1 || running(broker) {
		t.Errorf("got %+v and %v, and the broker is running: %v", r, err, running(broker))
	}
}
