// Package retry owns waiting that a context can cut short.
package retry

import (
	"context"
	"time"
)

// Pause reports false if the context ended first.
func Pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// Until calls try until it succeeds or the context ends, and then returns the
// last error that says more than that time ran out.
func Until(ctx context.Context, pause time.Duration, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !Pause(ctx, pause) {
			return last
		}
	}
}
