package retry

import (
	"context"
	"errors"
	"testing"
)

func TestUntilKeepsTheErrorFromBeforeTimeRanOut(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	refused, tries := errors.New("refused"), 0
	err := Until(ctx, 0, func() error {
		if tries++; tries < 3 {
			return refused
		}
		cancel()
		return ctx.Err()
	})
	if !errors.Is(err, refused) {
		t.Errorf("got %v after %d tries", err, tries)
	}
}
