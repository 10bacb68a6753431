package spec

import (
	"testing"
	"time"
)

func TestThresholdsOnCost(t *testing.T) {
	t.Chdir(t.TempDir())
	s := input{scenario: "expect: {cpu_per_message: 2.5us, peak_memory: 1GiB, throughput: 5}", set: "expect.throughput=none"}.mustLoad(t)
	checkEqual(t, s.Expect, []Expectation{{Name: "cpu_per_message", AtMost: 2500 * time.Nanosecond}, {Name: "peak_memory", AtMostBytes: 1 << 30}})
	checkEqual(t, input{scenario: string(s.YAML())}.mustLoad(t), s)
}

func TestWhatARunCannotMeasureIsRefused(t *testing.T) {
	checkRefusals(t, map[input]string{
		{set: "target=kafka://h:1 expect.peak_memory=1GiB"}: "expect.peak_memory…the target is a URL",
		{set: "expect.unavailability=1s"}:                   "expect.unavailability…no faults",
		{set: "target=kafka target.binary=s.yaml"}:          "target.binary…only to the reference broker",
		{set: "target.binary=absent"}:                       "target.binary…no file absent",
	})
}

func TestTheBankAtLeastOnceIsAnotherExperiment(t *testing.T) {
	s, warnings, err := Load(Source{Scenario: "bank", Overrides: []Override{{Flag: "--delivery", Key: "workload.delivery", Value: "at-least-once"}}})
	if err != nil || len(warnings) != 1 || s.Outcome.Verdict != "" {
		t.Errorf("got %+v, %q, %v", s.Outcome, warnings, err)
	}
}
