package client_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/client"
)

func TestADeduplicatorRemembersExactlyItsLastIDs(t *testing.T) {
	seen := client.NewDeduplicator[rune](2)
	seen.Remember('a')
	var processed []rune
	for _, id := range "abacbab" {
		_ = seen.Do(t.Context(), id, func() error { processed = append(processed, id); return nil })
	}
	if string(processed) != "bcab" {
		t.Errorf("processed %q", string(processed))
	}
}

func TestARepeatWaitsForTheFirstAndTakesOverIfItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen, began := client.NewDeduplicator[int](1), time.Now()
		var starts []time.Duration
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				_ = seen.Do(t.Context(), 7, func() error {
					starts = append(starts, time.Since(began))
					if time.Sleep(time.Second); len(starts) == 1 {
						return errPoison
					}
					return nil
				})
			})
		}
		if all.Wait(); !slices.Equal(starts, []time.Duration{0, time.Second}) {
			t.Errorf("processing began at %v", starts)
		}
	})
}
