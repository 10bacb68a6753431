package main

import (
	"syscall"
	"testing"
)

func TestCtrlCInTheMiddleOfAFaultLeavesAReportAndNoProcess(t *testing.T) {
	t.Parallel()
	run, dir, broker := startUntil(t, "at ", append(quick, "--set", "faults={at: 0s, do: pause, for: 1h}")...)
	send(t, -run.Process.Pid, syscall.SIGINT)
	wantPartialReport(t, run, dir, "interrupted")
	if faults := resultIn(t, dir).Faults; len(faults) != 1 || running(broker) {
		t.Errorf("the report has the faults %+v, and the broker is running: %v", faults, running(broker))
	}
}
