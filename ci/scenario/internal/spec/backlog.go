package spec

import (
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// leastBacklog is in messages.
	leastBacklog = 100
	// backlogRoom is the default data limit in backlogs, since the load goes on while one drains.
	backlogRoom  = 4
	maxDataBytes = 1 << 50
)

func backlogKeys(w *Workload) []key {
	return []key{
		{"workload.backlog", "none", zeroAs("none", &w.BacklogBytes, size(&w.BacklogBytes, 0, maxDataBytes))},
		{"workload.backlog_drain", "100%", onlyIf(func() bool { return w.BacklogBytes > 0 }, bounded(&w.BacklogDrain, units.ParseShare, units.FormatNumber, 0.01, 1))},
	}
}

// BacklogMessages is the backlog in messages of the mean size.
func (w Workload) BacklogMessages() int64 {
	return (w.BacklogBytes + int64(w.SizeBytes) - 1) / int64(w.SizeBytes)
}

// StoredBacklogBytes is the least that launched nodes keep once the backlog is built.
func (s Scenario) StoredBacklogBytes() int64 {
	replicas := s.Workload.Replicas
	if replicas == 0 {
		replicas = min(autoReplicas, s.Target.Nodes)
	}
	return s.Workload.BacklogBytes * int64(replicas)
}

// Length is the least that the load lasts.
func (w Workload) Length() time.Duration {
	if w.BacklogBytes == 0 {
		return w.Warmup + w.Duration
	}
	return w.Warmup + w.Duration + time.Duration(float64(w.BacklogMessages())/w.Rate*float64(time.Second))
}

func (d *draft) resolveBacklog(s *Scenario) error {
	w, e := &s.Workload, d.last("workload.backlog")
	switch {
	case w.BacklogBytes == 0:
		w.BacklogDrain = 0
		return d.overrule(e, "workload.backlog", "workload.backlog_drain")
	case w.Rate == 0:
		return e.errorf("needs a fixed rate, and not max or a search, for the consumers to catch up with; pass --rate, or --backlog none")
	case w.Pace.Varies():
		return e.errorf("is drained at a constant rate, and the shape is %s; pass --shape constant", w.Pace.Shape)
	case w.Subscriptions == 0:
		return e.errorf("needs a subscription to drain it")
	case w.Pattern == PubSub:
		return e.errorf("pub/sub keeps nothing for a consumer that is away; pass --pattern log or queue")
	case w.isPipeline():
		return e.errorf("a pipeline has one for each stage; pass --pattern log or queue")
	case w.Queueing.MaxLength > 0:
		return e.errorf("cannot be built in a queue that workload.max_length bounds; leave one of the two out")
	case len(s.Faults)+w.Crashes+w.Rebalances+w.Zombies > 0:
		return e.errorf("cannot be told from what a fault, a crash or a rebalance costs; leave those out, or hold consumers back with the fault slow-consumer")
	case w.BacklogMessages() < leastBacklog:
		return e.errorf("%s is fewer than %d messages of %s", units.ExactBytes(w.BacklogBytes), leastBacklog, units.ExactBytes(int64(w.SizeBytes)))
	case float64(w.BacklogMessages())/w.Rate > (maxRun - w.Warmup - w.Duration).Seconds():
		return e.errorf("building %s at %s messages a second takes the run above the limit of 7 days", units.ExactBytes(w.BacklogBytes), units.FormatNumber(w.Rate))
	}
	switch t, stored := &s.Target, s.StoredBacklogBytes(); {
	case t.URL != "":
	case !d.given("target.data_limit"):
		t.DataLimitBytes = min(max(t.DataLimitBytes, backlogRoom*stored), maxDataBytes)
	case stored >= t.DataLimitBytes:
		return e.errorf("takes %s with its replicas, and target.data_limit is %s; raise that", units.FormatBytes(stored), units.ExactBytes(t.DataLimitBytes))
	}
	return nil
}

// checkProducersOnly refuses what a run without subscriptions could not do or verify.
func (d *draft) checkProducersOnly(s *Scenario) error {
	const needs = "consumers, and workload.subscriptions is 0"
	w, e := &s.Workload, d.last("workload.subscriptions")
	switch {
	case w.Subscriptions > 0:
		return nil
	case w.Pattern == PubSub:
		return e.errorf("pub/sub keeps nothing to read back, so without a subscription no message could be verified; pass --pattern log or queue")
	case w.Delivery == AtMostOnce:
		return d.last("workload.delivery").errorf("at-most-once needs %s", needs)
	}
	var keys []string
	for _, mishap := range []struct {
		key   string
		count *int
	}{{"workload.crashes", &w.Crashes}, {"workload.rebalances", &w.Rebalances}, {"workload.zombies", &w.Zombies}} {
		if *mishap.count > 0 {
			keys, *mishap.count = append(keys, mishap.key), 0
		}
	}
	s.Expect = slices.DeleteFunc(s.Expect, func(x Expectation) bool {
		delivered := figure.Statistic(x.Name) != "" && !strings.HasPrefix(x.Name, "publish_")
		if delivered {
			keys = append(keys, "expect."+x.Name)
		}
		return delivered
	})
	for _, f := range s.Faults {
		if f.Do.Layer() == chaos.ClientLayer && f.Do != chaos.CrashProducer || f.Node == chaos.Coordinator || f.Peer == chaos.Coordinator {
			return e.errorf("is 0, and the fault %s at %s needs consumers", f.Do, units.FormatDuration(f.At))
		}
	}
	return d.overrule(e, needs, keys...)
}
