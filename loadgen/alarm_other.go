//go:build !linux

package loadgen

import "time"

// alarm is Go's own sleep. Whatever it oversleeps shows in the generator's lag.
type alarm struct{}

func newAlarm() (*alarm, error) { return &alarm{}, nil }

func (*alarm) sleep(d time.Duration) { time.Sleep(d) }

func (*alarm) close() {}
