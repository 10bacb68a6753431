package scenario

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

// setPattern adds what a workload needs outside a log.
func setPattern(load *loadgen.Workload, s spec.Scenario, prefix string) {
	w, q := s.Workload, s.Workload.Queueing
	load.Pattern, load.Prefix = client.PatternLog, prefix
	for _, f := range s.Faults {
		if !f.Do.Layer().OfWorkload() {
			load.BrokerFaults++
		}
	}
	if w.Pattern == spec.PubSub {
		load.Pattern = client.PatternPubSub
	}
	if !w.OnQueues() {
		return
	}
	load.Pattern = client.PatternQueue
	load.Queue = client.Queue{
		AutoAck: w.Delivery == spec.AtMostOnce, Prefetch: q.Prefetch, AckWait: q.AckWait,
		MaxDeliveries: q.MaxDeliveries, MaxPriority: uint8(max(0, q.Priorities-1)), MaxLength: q.MaxLength,
	}
	load.Tasks = loadgen.Tasks{Time: q.TaskTime, Slow: q.SlowTasks, Failing: q.Failures, Poison: q.Poison}
	if q.SlowTasks > 0 {
		load.Tasks.SlowTime = q.SlowTaskTime
	}
}

// fitDeployment refuses a system that made something else than was asked for.
func (r *run) fitDeployment() error {
	r.workload = r.workload.On(r.deployment)
	if asked, made := r.spec.Workload.Partitions, r.workload.Partitions; made < asked && !r.destinations.Existing {
		return fmt.Errorf("%w: %d partitions, where %s makes %d; pass --partitions %[4]d", errors.ErrUnsupported, asked, r.spec.Target.Protocol(), made)
	}
	return nil
}

// withAutomaticAcks allows for a message that was settled on its way to a worker, and never got there.
func withAutomaticAcks(p history.Promise) history.Promise {
	p.NoLoss = p.NoLoss.Or(history.Guarantee{Unless: []history.Cause{
		history.ConsumerCrash, history.Rebalance, history.NetworkFault, history.NodeStop, history.Failover,
	}})
	p.Text = append(p.Text[:len(p.Text):len(p.Text)], "A message counts as settled once it is sent to a worker, so what is on its way is lost with the worker or its connection.")
	return p
}

func (r *run) queueSettings() (settings []result.Setting) {
	add := func(name, format string, args ...any) {
		settings = append(settings, result.Setting{Group: "workers", Name: name, Value: fmt.Sprintf(format, args...)})
	}
	limit := func(n int) string {
		if n == 0 {
			return "none"
		}
		return strconv.Itoa(n)
	}
	if q := r.spec.Workload.Queueing; r.spec.Workload.OnQueues() {
		add("acknowledgement", "%s", map[bool]string{true: "automatic", false: "manual, after processing"}[r.workload.Queue.AutoAck])
		add("prefetch", "%d", q.Prefetch)
		add("ack wait", "%v", q.AckWait)
		add("task time", "%v", q.TaskTime)
		if q.SlowTasks > 0 {
			add("slow tasks", "%.4g%%, of %v", 100*q.SlowTasks, q.SlowTaskTime)
		}
		add("failing tasks", "%.4g%% once, %.4g%% always", 100*q.Failures, 100*q.Poison)
		add("limit on deliveries", "%s", limit(q.MaxDeliveries))
		add("limit on length", "%s", limit(q.MaxLength))
		add("priorities", "%s", limit(q.Priorities))
	}
	var byClient []string
	for _, feature := range r.deployment.ByClient {
		byClient = append(byClient, string(feature))
	}
	if len(byClient) > 0 {
		add("done by the client", "%s", strings.Join(byClient, ", "))
	}
	return settings
}

// doubtsAboutDeliveries stands in for the read-back. Where loss is allowed, a
// system that delivered next to nothing would pass.
func doubtsAboutDeliveries(r *result.Run) []string {
	arrived, owed := r.Messages.Received, r.Messages.Acked*int64(max(1, r.Load.Subscriptions))
	if r.Queue != nil {
		arrived -= r.Queue.Redelivered
	}
	if r.Verdict != result.Pass || 2*arrived >= owed {
		return nil
	}
	return []string{fmt.Sprintf("Most messages were never delivered, so there was too little to verify: %s of %s deliveries were made.",
		units.FormatCount(arrived), units.FormatCount(owed))}
}
