// Package linearizability owns the verdict on a history.
//
// Linear checks cover every event. The ledger follows each message by its
// identity, and finds loss, duplicates and damage without believing an offset.
// Others follow transactions, consumers, committed offsets and the effects of
// messages. Porcupine then decides again, for bounded windows, whether each
// partition, committed offset and queued message behaved as its model says.
package linearizability

import (
	"cmp"
	"context"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Options tune a check. The zero value is fine.
type Options struct {
	// TempDir holds scratch files about as large as the history. Empty means
	// the system's folder for such files.
	TempDir string

	// These shrink in tests, so that small histories cross every boundary.
	windowBits       uint
	windowsPerShard  int
	porcupineBudget  int64
	porcupineTimeout time.Duration
}

func (o Options) withDefaults() Options {
	// Porcupine's memory is quadratic in a window's length.
	o.windowBits = cmp.Or(o.windowBits, 10)
	o.windowsPerShard = cmp.Or(o.windowsPerShard, 256)
	o.porcupineBudget = cmp.Or(o.porcupineBudget, 1_000_000)
	o.porcupineTimeout = cmp.Or(o.porcupineTimeout, 10*time.Second)
	return o
}

// Check judges a history by the promise in its header. An error means that the
// history could not be read or the context ended, and says nothing of the broker.
func Check(ctx context.Context, h *history.Reader, options Options) (*Report, error) {
	c := newChecker(h, options.withDefaults())
	defer c.removeScratch()
	if err := c.run(ctx); err != nil {
		return nil, err
	}
	return c.judge(), nil
}

// scan visits every event of a history.
func scan(ctx context.Context, h *history.Reader, visit func(process uint32, e *history.Event)) error {
	return h.Scan(func(process uint32, events []history.Event) error {
		for i := range events {
			visit(process, &events[i])
		}
		return ctx.Err()
	})
}
