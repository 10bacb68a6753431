package loadgen

import (
	"context"
	"time"
)

const pollEvery = 5 * time.Millisecond

// pause reports false if the context ended first.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// await waits for done, which is told how long progress has stood still. It
// gives up once that reaches patience, so that slow is never taken for stuck.
func await(ctx context.Context, patience time.Duration, progress func() int64, done func(still time.Duration) bool) bool {
	last, since := progress(), time.Now()
	for {
		if now := progress(); now != last {
			last, since = now, time.Now()
		}
		still := time.Since(since)
		if done(still) {
			return true
		}
		if still >= patience || !pause(ctx, pollEvery) {
			return false
		}
	}
}
