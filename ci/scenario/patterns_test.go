package scenario

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// runTaskQueue sends 400 tasks, of which 4 are poison.
func runTaskQueue(t *testing.T, settings ...string) {
	t.Helper()
	short := []string{"workload.rate=200", "workload.duration=2s", "workload.poison=1%", "workload.slow_tasks=2%", "workload.slow_task_time=50ms", "workload.ack_wait=2s"}
	r := mustRun(t, quickFrom(t, "task-queue", slices.Concat(short, settings)...), result.Pass)
	q := r.Queue
	// On a starved machine, leases that run out can cost a sound task its deliveries.
	if dead := q.DeadLetters; dead.Poison != 4 || q.Completed+dead.Others < 396 || q.Crashes != 1 {
		t.Errorf("the queue has %+v, and its dead letters %+v", q, dead)
	}
	if q.AfterFailure.Count == 0 || q.Tasks.Slow == 0 || len(q.Tasks.Workers) != 4 {
		t.Errorf("the queue has %+v, and its tasks %+v", q, q.Tasks)
	}
}

func TestTheTaskQueueOnOtherSystems(t *testing.T) {
	for system, need := range map[string]func(testing.TB){
		"kafka":    testenv.NeedKafka,
		"rabbitmq": testenv.NeedRabbitMQ,
		"redis":    testenv.NeedRedis,
	} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			need(t)
			runTaskQueue(t, "target="+system, "workload.durability=disk")
		})
	}
}

func TestPatternsOnTheReferenceBroker(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"task-queue": func(t *testing.T) { runTaskQueue(t, "workload.durability=disk") },
		"pubsub": func(t *testing.T) {
			r := mustRun(t, quickFrom(t, "pubsub", "workload.rate=200"), result.Pass)
			if m := r.Messages; m.Acked != 200 || m.Received != 600 || len(found(r)) > 0 {
				t.Errorf("got %+v and %v", m, found(r))
			}
		},
		"pipeline": func(t *testing.T) {
			r := mustRun(t, quickFrom(t, "bank", "workload.assignment=queue", "workload.guard=idempotent", "workload.rate=200",
				"workload.crashes=1", "workload.rebalances=0", "workload.ack_wait=2s"), result.Pass)
			if b := r.Bank; b.Transfers != 200 || b.AppliedOnce+b.Declined != 200 || r.Queue.Crashes != 1 {
				t.Errorf("got %+v and %+v", b, r.Queue)
			}
		},
	})
}
