package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	// aftermath is how long the load goes on once it has recovered from the last fault.
	aftermath = 2500 * time.Millisecond
	// leastLasting is the least time that a fault without a duration is in force.
	leastLasting  = time.Second
	settleTimeout = 2 * time.Minute
)

// experiment is a run's faults, beside its load.
type experiment struct {
	generator *loadgen.Generator
	cluster   chaos.Cluster
	// roles is nil for a cluster that was not launched.
	roles    chaos.Roles
	options  chaos.Options
	schedule []chaos.Fault
	// planned is when the load would end without faults, and patience how long to wait for traffic.
	planned  time.Time
	patience time.Duration
	// usualOverdue is how far a healthy load may be behind its schedule.
	usualOverdue time.Duration

	records []chaos.Record
	doubts  []string
}

// unreachable stands for a cluster that was not launched. Only its clients have faults.
type unreachable struct{ chaos.Cluster }

func (unreachable) Nodes() []string { return nil }

func (r *run) newExperiment(g *loadgen.Generator) *experiment {
	w := r.workload
	e := &experiment{
		generator: g, cluster: unreachable{}, schedule: r.spec.Faults,
		planned: g.Started().Add(w.Warmup + w.Duration), patience: w.Drain,
		usualOverdue: time.Second + r.spec.Workload.Linger + r.spec.Workload.CommitInterval,
		options: chaos.Options{
			Workload: clients{g, 1, w.Groups != nil}, Origin: g.Started(), Seed: r.spec.Seed,
			Notify: func(record chaos.Record) { r.progress(Progress{Fault: describeFault(record, g.Started())}) },
		},
	}
	if r.application != nil {
		e.options.Workload = instances{clients{generator: g}, r.application}
	}
	if r.cluster != nil {
		var group string
		if len(r.destinations.Groups) > 0 {
			group = r.destinations.Groups[0]
		} else if len(r.destinations.Subscriptions) > 0 {
			group = r.destinations.Subscriptions[0]
		}
		e.cluster, e.roles = r.cluster, r.cluster.Roles(r.destinations.Destinations[0], group)
		e.options.Roles = underLoad{e.roles, e}
	}
	return e
}

// underLoad has a fault that waits for the replicas wait for the producers too,
// which may recover later. It would otherwise strike an idle cluster.
type underLoad struct {
	chaos.Roles
	experiment *experiment
}

func (u underLoad) Settle(ctx context.Context) error {
	err := u.Roles.Settle(ctx)
	if err == nil {
		u.experiment.awaitTraffic(ctx)
	}
	return err
}

// run returns when every fault is healed and the load may be drained. A load
// that is stopped still has its faults healed; the context's end prevents that too.
func (e *experiment) run(ctx context.Context) {
	g := e.generator
	defer g.Calm()
	defer g.EndAfter(0)
	loading, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-g.Stopped():
			cancel()
		case <-loading.Done():
		}
	}()
	doubt := func(format string, args ...any) {
		// A run that was cut short says so, and the rest only follows from that.
		if loading.Err() == nil {
			e.doubts = append(e.doubts, fmt.Sprintf(format, args...))
		}
	}

	if acked := e.awaitTraffic(loading); acked < minMeasured {
		doubt("No fault was injected, since there was too little traffic before the first: %d messages were acknowledged in %v, and %d are needed.", acked, e.patience, minMeasured)
		return
	}
	runner, err := chaos.Start(ctx, e.cluster, e.schedule, e.options)
	if err != nil {
		doubt("No fault was injected: %v.", err)
		return
	}
	select {
	case <-runner.Done():
	case <-loading.Done():
	}
	if slices.ContainsFunc(e.schedule, chaos.Fault.Lasts) {
		retry.Pause(loading, max(leastLasting, time.Until(e.planned)))
	}
	e.records = runner.End()
	for _, record := range e.records {
		if why := whyVoid(record); why != "" {
			doubt("%s", why)
		}
	}

	// A node that did not come back is not waited for.
	if slices.ContainsFunc(e.records, func(r chaos.Record) bool { return r.Err != nil }) {
		return
	}
	// Followers may be unable to catch up while the load lasts, so they get a second chance after it.
	unsettled := e.settle(loading, e.patience)
	if acked := e.awaitTraffic(loading); acked < minMeasured {
		doubt("There was too little traffic after the faults were healed: %d messages were acknowledged in %v, and %d are needed.", acked, e.patience, minMeasured)
	}
	e.awaitBacklog(loading)
	if end := g.EndAfter(aftermath); unsettled != nil {
		retry.Pause(loading, time.Until(end))
		if err := e.settle(loading, settleTimeout); err != nil {
			doubt("The replicas did not get back in sync after the faults were healed: %v.", err)
		}
	}
}

// awaitTraffic returns how many messages were acknowledged, once that is enough or patience has run out.
func (e *experiment) awaitTraffic(ctx context.Context) (acked int64) {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	for before := e.generator.Progress().Acked; acked < minMeasured && retry.Pause(ctx, watchEvery); {
		acked = e.generator.Progress().Acked - before
	}
	return acked
}

// awaitBacklog keeps the recovery of the last partitions inside the measured phase.
func (e *experiment) awaitBacklog(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	for ctx.Err() == nil && e.generator.Overdue() > e.usualOverdue {
		retry.Pause(ctx, watchEvery)
	}
}

func (e *experiment) settle(ctx context.Context, patience time.Duration) error {
	if e.roles == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %v", patience))
	defer cancel()
	return e.roles.Settle(ctx)
}

// whyVoid says why a run proves nothing about a fault, or returns nothing.
func whyVoid(r chaos.Record) string {
	switch name := fmt.Sprintf("The fault %q, due at %v,", r, r.Fault.At); {
	case r.Began.IsZero() && r.Err != nil:
		return fmt.Sprintf("%s never fired: %v.", name, r.Err)
	case r.Began.IsZero():
		return name + " never fired."
	case r.Err != nil:
		return fmt.Sprintf("%s failed: %v.", name, r.Err)
	case !r.Bite.Confirmed:
		return fmt.Sprintf("%s did not bite: %s.", name, r.Bite.Evidence)
	default:
		return ""
	}
}

func describeFault(record chaos.Record, origin time.Time) string {
	at, text := record.Began, record.String()
	switch {
	case record.Err != nil:
		text += " failed: " + record.Err.Error()
	case !record.Healed.IsZero():
		at, text = record.Healed, text+" is over: "+record.Bite.Evidence
	}
	return fmt.Sprintf("at %.1f s: %s", at.Sub(origin).Seconds(), text)
}
