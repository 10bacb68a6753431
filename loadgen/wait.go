package loadgen

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
)

const pollEvery = 5 * time.Millisecond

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
		if still >= patience || !retry.Pause(ctx, pollEvery) {
			return false
		}
	}
}
