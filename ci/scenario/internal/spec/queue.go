package spec

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/units"
)

// The patterns, besides Pipeline. Queue is an assignment too, which puts a pipeline on queues.
const (
	Log    = "log"
	Queue  = "queue"
	PubSub = "pubsub"
)

// The levels of durability that other keys depend on.
const (
	InMemory   = "none"
	Replicated = "replicated"
)

var durabilities = []string{InMemory, "disk", Replicated}

const (
	maxPriorities = 10
	maxTaskTime   = 10 * time.Minute
)

// Queueing is how a queue hands out messages, and what its workers do with them. It is zero without one.
type Queueing struct {
	Prefetch int
	AckWait  time.Duration
	// These three are zero for none.
	MaxDeliveries, Priorities, MaxLength int

	TaskTime, SlowTaskTime time.Duration
	// These are shares of all tasks.
	SlowTasks, Failures, Poison float64
}

// OnQueues holds for the pattern queue, and for a pipeline over queues.
func (w *Workload) OnQueues() bool { return w.Pattern == Queue || w.Assignment == Queue }

// Replays reports whether the messages stay in a log, and are read back.
func (w *Workload) Replays() bool { return !w.OnQueues() && w.Pattern != PubSub }

func (w *Workload) takesAssignment() bool { return w.Pattern != Queue && w.Pattern != PubSub }
func (w *Workload) hasWorkers() bool      { return w.HasGroups() || w.OnQueues() }

func queueKeys(w *Workload) []key {
	q := &w.Queueing
	acknowledges := func() bool { return w.OnQueues() && w.Delivery != AtMostOnce }
	return []key{
		{"workload.prefetch", "256", onlyIf(w.OnQueues, count(&q.Prefetch, 1, 65_535))},
		{"workload.ack_wait", "10s", onlyIf(w.OnQueues, duration(&q.AckWait, time.Second, 30*time.Minute))},
		{"workload.priorities", "none", onlyIf(w.OnQueues, zeroAs("none", &q.Priorities, count(&q.Priorities, 2, maxPriorities)))},
		{"workload.max_length", "none", onlyIf(w.OnQueues, zeroAs("none", &q.MaxLength, count(&q.MaxLength, 1, 1<<31-1)))},
		{"workload.task_time", "0s", onlyIf(w.OnQueues, duration(&q.TaskTime, 0, maxTaskTime))},
		{"workload.slow_tasks", "0", onlyIf(w.OnQueues, share(&q.SlowTasks))},
		{"workload.slow_task_time", "1s", onlyIf(w.OnQueues, duration(&q.SlowTaskTime, time.Millisecond, maxTaskTime))},
		{"workload.failures", "0", onlyIf(acknowledges, share(&q.Failures))},
		{"workload.poison", "0", onlyIf(acknowledges, share(&q.Poison))},
		{"workload.max_deliveries", "none", onlyIf(acknowledges, zeroAs("none", &q.MaxDeliveries, count(&q.MaxDeliveries, 1, 100)))},
	}
}

// resolvePattern comes before the groups, which only a log has.
func (d *draft) resolvePattern(s *Scenario) error {
	w, pattern := &s.Workload, d.last("workload.pattern")
	switch {
	case w.Pattern == Log && w.Assignment == Queue:
		return d.last("workload.assignment").errorf("queue is for a pipeline; for competing workers, pass --pattern queue")
	case w.Replays():
		return nil
	case w.isTransactional():
		return d.last("workload.pattern", "workload.assignment", "workload.delivery", "workload.guard").errorf(
			"exactly-once needs a log and groups, since a queue or pub/sub has no transactions; use at-least-once")
	case w.takesAssignment():
		return nil
	case w.Pattern == PubSub && w.Consumers != 1:
		return d.last("workload.consumers").errorf("a subscription of pub/sub has one consumer; set workload.subscriptions instead")
	case w.Pattern == PubSub && w.Delivery != AtLeastOnce:
		return d.last("workload.delivery").errorf("pub/sub acknowledges nothing, so the system alone decides how often a message comes; leave the key out")
	}
	w.Assignment = ""
	return d.overrule(pattern, "workload.pattern log or pipeline", "workload.assignment")
}

func (d *draft) resolveQueue(s *Scenario) error {
	w, q := &s.Workload, &s.Workload.Queueing
	if !w.OnQueues() {
		*q = Queueing{}
		var names []string
		for _, k := range queueKeys(w) {
			names = append(names, k.name)
		}
		return d.overrule(d.last("workload.pattern", "workload.assignment"), "workload.pattern queue", names...)
	}
	if w.Delivery == AtMostOnce {
		q.Failures, q.Poison, q.MaxDeliveries = 0, 0, 0
		if err := d.overrule(d.last("workload.delivery"), "workload.delivery at-least-once: what is acknowledged automatically cannot be handed back",
			"workload.failures", "workload.poison", "workload.max_deliveries"); err != nil {
			return err
		}
	}
	longest := q.TaskTime
	if q.SlowTasks > 0 {
		longest = max(longest, q.SlowTaskTime)
	}
	switch {
	case w.isPipeline() && (q.Poison > 0 || q.MaxDeliveries > 0 || q.MaxLength > 0):
		return d.last("workload.poison", "workload.max_deliveries", "workload.max_length").errorf("a pipeline can give up no transfer; leave the key out")
	case q.Poison > 0 && q.MaxDeliveries == 0:
		return d.last("workload.poison", "workload.max_deliveries").errorf("poison would come again for ever; set workload.max_deliveries")
	case slices.ContainsFunc([]float64{q.SlowTasks, q.Failures, q.Poison}, func(share float64) bool { return share > 0 && share < 1e-9 }):
		return d.last("workload.slow_tasks", "workload.failures", "workload.poison").errorf("a share of tasks is 0, or at least one in a billion")
	case longest >= q.AckWait && w.Delivery != AtMostOnce:
		d.warnf("%s: a task takes %s and ack_wait is %s, so a system that goes by time will deliver it again while it runs",
			d.last("workload.ack_wait", "workload.task_time", "workload.slow_task_time").place, units.FormatDuration(longest), units.FormatDuration(q.AckWait))
	}
	return nil
}
