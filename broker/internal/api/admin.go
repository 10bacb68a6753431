package api

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// A request's own timeout counts within these bounds. Some clients send none,
// meaning that they will not wait, and yet expect the work to be done.
const (
	minAdminWait = 5 * time.Second
	maxAdminWait = wire.IdleTimeout / 2
)

func (s *session) within(timeoutMillis int32) (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.Running, min(max(settings.Millis(int64(timeoutMillis)), minAdminWait), maxAdminWait))
}

func (s *session) commit(timeoutMillis int32, decide func(*controller.State) []controller.Record) error {
	ctx, cancel := s.within(timeoutMillis)
	defer cancel()
	return s.Quorum.Commit(ctx, decide)
}

// firstOfEach drops repeated items, so that a small request cannot ask for one large answer many times.
func firstOfEach[Item any, Key comparable](items []Item, key func(Item) Key) []Item {
	seen := map[Key]bool{}
	kept := items[:0]
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// commitEach commits a decision on n items together, and returns the outcome of each.
func (s *session) commitEach(n int, validateOnly bool, timeoutMillis int32, decide func(*controller.State) ([]controller.Record, []error)) (errs []error) {
	if n == 0 {
		return nil
	}
	err := s.commit(timeoutMillis, func(state *controller.State) (records []controller.Record) {
		if records, errs = decide(state); validateOnly {
			return nil
		}
		return records
	})
	if err != nil {
		return slices.Repeat([]error{err}, n)
	}
	return errs
}
