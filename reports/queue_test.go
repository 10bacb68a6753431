package reports_test

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func taskQueueRun() *result.Run {
	r := passingRun()
	r.Name, r.Load.Pattern, r.Load.Durability, r.Load.NoReadBack = "task-queue", "queue", "disk", true
	r.Queue = &result.Queue{
		Completed: 3998, HandedBack: 86, Redelivered: 85, Crashes: 1,
		AfterCrash: result.Spread{Count: 1, P50: 3_010_000, P99: 3_010_000, Max: 3_010_000},
		Tasks: &result.Tasks{
			Slow: 36, WaitBehindSlow: result.Spread{Count: 986, P50: 347_000, P99: 512_000, Max: 790_000},
			Utilisation: 0.52, Workers: []result.Worker{{Consumer: 1, Utilisation: 0.41}, {Consumer: 2, Utilisation: 0.63}},
		},
		DeadLetters: &result.DeadLetters{MaxDeliveries: 3, PoisonDelivered: 2, Poison: 1, First: []result.DeadLetter{{Message: "p0#1807", Poison: true, Failures: 3}}},
	}
	return r
}

func TestATaskQueueShowsItsFigures(t *testing.T) {
	rendered := render(t, taskQueueRun())
	for format, text := range rendered.byFormat() {
		if format != "JUnit" {
			wantText(t, text, "durability:", "347 ms", "52%", "from 41% to 63%", "3.01 s", "1 of 2 poison messages")
			wantNoText(t, text, "After a failure", "0 read back")
		}
	}
	wantText(t, rendered.html, "p0#1807")
}
