package linearizability

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestTheSweepAndPorcupineAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	legal := map[bool]int{}
	for trial := range 3000 {
		window := make([]entry, 1+rng.IntN(7))
		for i := range window {
			began := time.Duration(i + rng.IntN(6))
			window[i] = entry{timed: rng.IntN(8) > 0, began: began, acked: began + time.Duration(rng.IntN(5)), firstRead: never}
			if rng.IntN(2) == 0 {
				window[i].firstRead = began + time.Duration(rng.IntN(8)-1)
			}
		}
		m := logModel{found: newFindings(history.Header{})}
		_, violations := m.sweep(history.Position{}, window)
		byPorcupine := porcupine.CheckOperations(appendOnlyLog, operations(nil, window))
		if byPorcupine != (violations == 0) {
			t.Fatalf("trial %d: porcupine says legal=%v, the sweep found %d violations in %+v", trial, byPorcupine, violations, window)
		}
		legal[byPorcupine]++
	}
	if legal[true] < 500 || legal[false] < 500 {
		t.Errorf("the trials are one-sided: %v", legal)
	}
}

func TestAnUndecidedWindowIsInconclusive(t *testing.T) {
	header := history.Header{}
	found := newFindings(header)
	ledger := newLedger(header, found)
	ledger.acked.add(1)
	ledger.views[history.ReadBack].caughtUp = true
	log := newLogCheck(ledger, found, Options{}.withDefaults())
	log.model.timedOut = true
	if r := judge(header.Promise, ledger, log, found); r.Verdict != Inconclusive {
		t.Errorf("verdict is %s, want inconclusive", r.Verdict)
	}
}
