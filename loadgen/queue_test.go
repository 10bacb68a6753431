package loadgen

import (
	"bytes"
	"io"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// smallQueue sends 400 messages, on a fake clock.
func smallQueue(changes ...func(*Workload)) Workload {
	w := small()
	w.Pattern, w.Partitions, w.Consumers, w.Queue.Prefetch = client.PatternQueue, 1, 2, 4
	w.Rate, w.Warmup, w.Duration, w.simulated = 100, 0, 4*time.Second, true
	for _, change := range changes {
		change(&w)
	}
	return w.On(client.Deployment{ConfirmsAcks: true})
}

func pubsub(w *Workload) {
	w.Pattern, w.Consumers, w.Subscriptions, w.Queue = client.PatternPubSub, 1, 2, client.Queue{}
}
func automatic(w *Workload) { w.Delivery, w.Queue.AutoAck = history.AtMostOnce, true }
func failing(w *Workload)   { w.Tasks.Failing = 0.05 }
func poisoned(w *Workload)  { w.Tasks.Poison, w.Queue.MaxDeliveries = 0.01, 3 }
func crashes(w *Workload)   { w.Crashes = 2 }

// judged is a load that has been checked.
type judged struct {
	*Measurements
	*linearizability.Report
	found map[linearizability.Anomaly]int64
}

// runOn must be called in a bubble. It does meanwhile while the load runs.
func runOn(t *testing.T, m *memoryQueue, w Workload, meanwhile func(*Generator)) judged {
	t.Helper()
	var promise history.Promise
	if w.Queue.AutoAck {
		promise.NoLoss.Unless = []history.Cause{history.ConsumerCrash}
	}
	var file bytes.Buffer
	h, err := history.NewWriter(&file, w.Header(make([]string, w.Destinations()), promise.WithDelivery(w.Delivery)))
	if err != nil {
		t.Fatal(err)
	}
	g, err := Start(t.Context(), m, w, h, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if meanwhile != nil {
		meanwhile(g)
	}
	j := judged{found: map[linearizability.Anomaly]int64{}}
	if j.Measurements, err = g.Finish(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	recorded, err := history.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	if j.Report, err = linearizability.Check(t.Context(), recorded, linearizability.Options{TempDir: t.TempDir()}); err != nil {
		t.Fatal(err)
	}
	for _, f := range j.Findings {
		if f.Count > 0 {
			j.found[f.Anomaly] = f.Count
		}
	}
	return j
}

func (j judged) expect(t *testing.T, verdict linearizability.Verdict, anomalies ...linearizability.Anomaly) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(j.found)); j.Verdict != verdict || !slices.Equal(got, anomalies) || len(j.Doubts) > 0 {
		t.Fatalf("%s with %v, want %s with %v: %q %q", j.Verdict, j.found, verdict, anomalies, j.Reasons, j.Doubts)
	}
}

func TestEachLieOfAQueueOrOfPubSubIsCaught(t *testing.T) {
	t.Parallel()
	type anomalies = []linearizability.Anomaly
	const lost, duplicate, repeated = linearizability.Lost, linearizability.Duplicate, linearizability.RepeatedProcessing
	unconfirmed := smallQueue().On(client.Deployment{})
	for name, c := range map[string]struct {
		w    Workload
		lies lies
		want anomalies
	}{
		"lose":                        {smallQueue(), lies{lose: true}, anomalies{lost}},
		"lose, automatic acks":        {smallQueue(automatic), lies{lose: true}, anomalies{lost}},
		"lose, pub/sub":               {smallQueue(pubsub), lies{lose: true}, anomalies{lost}},
		"duplicate":                   {smallQueue(), lies{duplicate: true}, anomalies{duplicate, repeated}},
		"duplicate, unconfirmed acks": {unconfirmed, lies{duplicate: true}, anomalies{duplicate, repeated}},
		"duplicate, pub/sub":          {smallQueue(pubsub), lies{duplicate: true}, anomalies{duplicate}},
		"forget an ack":               {smallQueue(), lies{forgetAck: true}, anomalies{duplicate, repeated}},
		"reorder":                     {smallQueue(), lies{reorder: true}, anomalies{linearizability.Reordered}},
		"reorder, pub/sub":            {smallQueue(pubsub), lies{reorder: true}, anomalies{linearizability.Reordered}},
		"reorder within a priority": {smallQueue(func(w *Workload) { w.Queue.MaxPriority, w.Consumers = 1, 1 }),
			lies{reorder: true}, anomalies{linearizability.Reordered}},
		"damage":                       {smallQueue(), lies{damage: true}, anomalies{linearizability.Corrupt, lost}},
		"deliver what it refused":      {smallQueue(), lies{refuseButKeep: true}, anomalies{linearizability.AbortedRead}},
		"drop what is handed back":     {smallQueue(failing), lies{dropUnsettled: true}, anomalies{lost}},
		"drop what a crash leaves":     {smallQueue(crashes), lies{dropUnsettled: true}, anomalies{lost}},
		"never redeliver":              {smallQueue(failing), lies{keepUnsettled: true}, anomalies{linearizability.Unseen}},
		"drop dead letters":            {smallQueue(poisoned), lies{dropDeadLetters: true}, anomalies{lost}},
		"bury a sound message":         {smallQueue(poisoned), lies{bury: true}, anomalies{linearizability.BrokenInvariant, lost}},
		"redeliver poison without end": {smallQueue(poisoned), lies{ignoreLimit: true}, anomalies{linearizability.BrokenInvariant, linearizability.LostProcessing}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				if honest := runOn(t, newMemoryQueue(c.w, lies{}), c.w, nil); honest.Verdict != linearizability.Pass {
					t.Fatalf("without the lie the verdict is %s: %q", honest.Verdict, honest.Reasons)
				}
				runOn(t, newMemoryQueue(c.w, c.lies), c.w, nil).expect(t, linearizability.Fail, c.want...)
			})
		})
	}
}

// The queue is empty long before its last messages arrive, and one that was never acknowledged makes up the count.
func TestMessagesOnTheirWayAreNotLost(t *testing.T) {
	t.Parallel()
	for _, w := range []Workload{smallQueue(automatic), smallQueue(pubsub)} {
		synctest.Test(t, func(t *testing.T) {
			m := newMemoryQueue(w, lies{doubt: true})
			m.queue.Prefetch = math.MaxInt
			runOn(t, m, w, func(*Generator) {
				time.Sleep(w.Duration - 15*time.Millisecond)
				m.change(func() { m.dawdle = 8 * time.Second })
			}).expect(t, linearizability.Pass)
		})
	}
}

func TestASystemThatFallsSilentIsInconclusive(t *testing.T) {
	t.Parallel()
	for _, w := range []Workload{smallQueue(), smallQueue(pubsub)} {
		synctest.Test(t, func(t *testing.T) {
			m := newMemoryQueue(w, lies{})
			runOn(t, m, w, func(*Generator) {
				time.Sleep(time.Second)
				m.change(func() { m.silent = true })
			}).expect(t, linearizability.Inconclusive)
		})
	}
}

// A repeat lies in one worker's buffer while another has its acknowledgement confirmed.
func TestALeaseThatRunsOutIsNoDuplicate(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := smallQueue(func(w *Workload) {
			w.Consumers, w.Tasks = 4, Tasks{Time: 5 * time.Millisecond, Slow: 0.05, SlowTime: 200 * time.Millisecond}
		})
		m := newMemoryQueue(w, lies{})
		m.lease = 50 * time.Millisecond
		runOn(t, m, w, nil).expect(t, linearizability.Pass, linearizability.RepeatedProcessing)
		time.Sleep(m.lease)
	})
}

func TestTheFiguresOfATaskQueue(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := smallQueue(failing, poisoned, func(w *Workload) {
			w.Seed, w.Queue.Prefetch = 1, 1
			w.Consumers, w.Tasks.Time, w.Tasks.Slow, w.Tasks.SlowTime = 1, 2*time.Millisecond, 0.01, 105*time.Millisecond
		})
		j := runOn(t, newMemoryQueue(w, lies{}), w, func(g *Generator) {
			time.Sleep(1505 * time.Millisecond)
			if err := g.CrashConsumer(t.Context(), 1, 70*time.Millisecond); err != nil {
				t.Error(err)
			}
		})
		j.expect(t, linearizability.Pass, linearizability.RepeatedProcessing)
		q, tasks, dead := j.Queue, j.Queue.Tasks, j.Queue.DeadLetters
		// 20 fail once and 4 three times, and no task of this seed does both, or is slow too.
		if q.Completed != 396 || q.HandedBack != 32 || q.AfterFailure.Count != 28 || j.Counts.Redelivered != 29 {
			t.Errorf("the queue has %+v, and %d redeliveries", q, j.Counts.Redelivered)
		}
		if dead.Poison != 4 || dead.PoisonDelivered != 4 || dead.Others != 0 || len(dead.First) != 4 || dead.First[0].Failures != 3 {
			t.Errorf("the dead letters are %+v", dead)
		}
		if q.AfterCrash.Count != 1 || q.AfterCrash.Max/1000 != 70 {
			t.Errorf("the redelivery after the crash took %+v, want 70 ms", q.AfterCrash)
		}
		// Ten fall due during each slow task, and the first of them waits for 95 ms.
		if behind := tasks.WaitBehindSlow; tasks.Slow != 4 || behind.Count != 40 || behind.Max/1000 != 95 || tasks.Wait.Count != 400 || tasks.Wait.P50 > 1 {
			t.Errorf("the waits are %+v", tasks)
		}
		if want := (4*0.105 + 425*0.002) / 4; math.Abs(tasks.Utilisation-want) > 0.001 || len(tasks.Workers) != 1 || tasks.Workers[0].Attempts != 429 {
			t.Errorf("the utilisation is %.4f, want %.4f: %+v", tasks.Utilisation, want, tasks.Workers)
		}
	})
}

func TestPrioritiesAndALimitOnLengthShedTheRightWork(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := smallQueue(func(w *Workload) {
			w.Consumers, w.Tasks.Time, w.Queue = 1, 13*time.Millisecond, client.Queue{Prefetch: 1, MaxPriority: 2, MaxLength: 30}
		})
		j := runOn(t, newMemoryQueue(w, lies{}), w, nil)
		j.expect(t, linearizability.Pass)
		waits := j.Queue.Tasks.WaitByPriority
		if j.Counts.Failed == 0 || j.Queue.Completed != j.Counts.Acked || len(waits) != 3 || waits[0].P50 < 10*waits[2].P50 {
			t.Errorf("the counts are %+v, and the waits %+v", j.Counts, waits)
		}
	})
}

func TestACrashRepeatsOrLosesAsTheDeliveryModeSays(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		busy := func(w *Workload) { w.Crashes, w.Rebalances, w.Tasks.Time = 2, 2, 35*time.Millisecond }
		w := smallQueue(busy)
		runOn(t, newMemoryQueue(w, lies{}), w, nil).expect(t, linearizability.Pass, linearizability.RepeatedProcessing)
		w = smallQueue(busy, automatic, func(w *Workload) { w.Rebalances = 0 })
		runOn(t, newMemoryQueue(w, lies{}), w, nil).expect(t, linearizability.Pass, linearizability.Lost, linearizability.LostProcessing)
	})
}

func TestASlowWorkerLeavesTheWorkToTheOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := smallQueue(func(w *Workload) { w.Queue.Prefetch = 1 })
		j := runOn(t, newMemoryQueue(w, lies{}), w, func(g *Generator) {
			restore, err := g.SlowConsumers(1, 1, 500*time.Millisecond)
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(2 * time.Second)
			if slowed := restore(); slowed < 3 || slowed > 5 {
				t.Errorf("%d messages were slowed in 2 s, at half a second each", slowed)
			}
		})
		j.expect(t, linearizability.Pass)
	})
}

func TestAPipelineOverQueuesNeedsItsGuard(t *testing.T) {
	t.Parallel()
	for guard, holds := range map[Guard]bool{NoGuard: false, Idempotent: true, Deduplication: true} {
		synctest.Test(t, func(t *testing.T) {
			w := smallQueue(crashes, func(w *Workload) { w.Pipeline = &Pipeline{Accounts: 10, Guard: guard} })
			j := runOn(t, newMemoryQueue(w, lies{}), w, nil)
			if holds {
				j.expect(t, linearizability.Pass)
			} else {
				j.expect(t, linearizability.Pass, linearizability.BrokenInvariant, linearizability.RepeatedProcessing)
			}
			if b := j.Bank; b.Transfers != 400 || (b.Repeated == 0) != holds || b.Lost != 0 || j.Latency.EndToEnd.Count != 400 {
				t.Errorf("guard %d: the bank has %+v, and %d transfers were timed", guard, b, j.Latency.EndToEnd.Count)
			}
			if j = runOn(t, newMemoryQueue(w, lies{lose: true}), w, nil); j.Verdict != linearizability.Fail || j.found[linearizability.Lost] != 1 {
				t.Errorf("guard %d: a lost message gave %s with %v", guard, j.Verdict, j.found)
			}
		})
	}
}
