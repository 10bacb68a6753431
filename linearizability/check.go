// Package linearizability owns the verdict on a history.
//
// A check has two stages. The ledger follows each message by its identity and
// finds loss, duplicates, reordering and damage without looking at an offset.
// The log check then tests the offsets that the broker claimed against what was
// read back, and tests each partition against a model of a log, with a linear
// sweep over all of it and with porcupine over bounded windows.
package linearizability

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Options tune a check. The zero value is fine.
type Options struct {
	// TempDir holds a scratch file about as large as the history. Empty means
	// the system's folder for such files.
	TempDir string

	// These shrink in tests, so that small histories cross every boundary.
	windowBits       uint
	windowsPerShard  int
	porcupineBudget  int64
	porcupineTimeout time.Duration
}

func (o Options) withDefaults() Options {
	if o.windowBits == 0 {
		// Porcupine's memory is quadratic in a window's length.
		o.windowBits = 10
	}
	if o.windowsPerShard == 0 {
		o.windowsPerShard = 512
	}
	if o.porcupineBudget == 0 {
		o.porcupineBudget = 1_000_000
	}
	if o.porcupineTimeout == 0 {
		o.porcupineTimeout = 10 * time.Second
	}
	return o
}

// Check judges a history by the promise in its header. An error means that the
// history could not be read or the context ended, and says nothing of the broker.
func Check(ctx context.Context, h *history.Reader, options Options) (*Report, error) {
	options = options.withDefaults()
	found := newFindings(h.Header)
	ledger := newLedger(h.Header, found)
	log := newLogCheck(ledger, found, options)

	err := h.Scan(func(process uint32, events []history.Event) error {
		for i := range events {
			if err := ledger.add(process, &events[i]); err != nil {
				return fmt.Errorf("the history is malformed in process %d: %w", process, err)
			}
			log.survey(process, &events[i])
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	if err := log.run(ctx, h); err != nil {
		return nil, err
	}
	ledger.settle()
	if err := found.gatherEvidence(ctx, h); err != nil {
		return nil, err
	}
	return judge(h.Header.Promise, ledger, log, found), nil
}
