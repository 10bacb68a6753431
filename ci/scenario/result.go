package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// result puts together what the run found. The report is nil if the history was not checked.
func (r *run) result(load *measured, report *linearizability.Report) *result.Run {
	w, t := r.spec.Workload, r.spec.Target
	saved := &result.Run{
		Name: r.spec.Name, Verdict: result.Inconclusive, Promise: r.promise.Text,
		Warnings: slices.Concat(load.Troubles, r.notes, r.deployment.Warnings, r.warnings),
		Started:  load.Started, WarmupS: load.Warmup.Seconds(), DurationS: load.Duration.Seconds(),
		Target: result.Target{Name: cmp.Or(t.System, t.URL, t.File), Nodes: r.deployment.Nodes, Launched: r.launches()},
		Load: result.Workload{
			Pattern: w.Pattern, Delivery: w.Delivery, Guard: w.Guard, Durability: w.Durability, NoReadBack: !w.Replays(),
			Rate: w.Rate, Shape: w.Pace.String(), SizeBytes: w.SizeBytes, Sizes: sizesOf(w),
			Topics: w.Topics, Partitions: r.workload.Partitions, Replicas: r.deployment.Replicas,
			Producers: w.Producers, Subscriptions: w.Subscriptions, Consumers: w.Consumers, Acks: w.Acks, Compression: w.Compression,
		},
		Messages: result.Messages{
			Sent: load.last.Sent, Acked: load.last.Acked, Unknown: load.last.Sent - load.last.Acked,
			Received: load.last.Received, ReadBack: load.last.ReadBack,
		},
		PromiseUnknown: r.deployment.PromiseUnknown, Throttling: load.Throttling, Ceiling: load.Ceiling,
		Backlog: load.Backlog, Queue: load.Queue, Groups: load.Groups, Transactions: load.Transactions, Bank: load.Bank, EndToEndUntil: load.EndToEndUntil,
		Throughput: load.Throughput, Latency: load.Latency, Timeline: load.Timeline, Ownership: load.Ownership, Skew: load.Skew,
		Usage:    usageOf(load.usage, load.Warmup, load.Duration),
		Settings: r.settings(), Versions: r.versions(), Machine: host.Machine(), Command: r.options.Command,
	}
	if w.Pattern == spec.PubSub || w.Subscriptions == 0 && w.Delivery != spec.ExactlyOnce {
		saved.Load.Delivery = ""
	}
	// Elsewhere every confirmation is "all", which would read as a claim about replicas.
	if t.Protocol() != target.Kafka && w.Acks == "all" {
		saved.Load.Acks = ""
	}
	if r.shard != nil {
		r.describeShard(saved)
	}
	var charged []linearizability.Fault
	if report != nil {
		addCheck(saved, report)
		charged = report.Faults
	}
	saved.Faults = faultsOf(load.faults, load.Started, charged)
	load.Assess(saved.Faults)
	saved.Messages.Unsent, saved.Messages.Uncommitted = load.Unsent, load.Uncommitted
	if r.application != nil {
		r.addApplication(saved, load)
	}
	if decide(saved, r.spec, slices.Concat(r.doubts, load.Doubts)); r.application != nil && !r.spec.Application.Restart {
		failForExit(saved)
	}
	for _, sentences := range [][]string{saved.Reasons, saved.Warnings} {
		for i := range sentences {
			sentences[i] = r.scrub(sentences[i])
		}
	}
	return saved
}

func addCheck(saved *result.Run, report *linearizability.Report) {
	c := report.Counts
	saved.Verdict, saved.Reasons = result.Verdict(report.Verdict), report.Reasons
	saved.Messages = result.Messages{Sent: c.Sent, Acked: c.Acked, Failed: c.Failed, Unknown: c.Unknown, Received: c.Received, ReadBack: c.ReadBack}
	saved.Coverage = result.Coverage{LogMessages: c.ReadBack, PorcupineMessages: c.Modelled}
	for _, model := range report.Coverage {
		saved.Coverage.Models = append(saved.Coverage.Models, result.Model{Name: model.Model, Checked: model.Checked, Total: model.Total})
	}
	if saved.Groups != nil {
		saved.Groups.Redelivered = c.Redelivered
	}
	if saved.Queue != nil {
		saved.Queue.Redelivered = c.Redelivered
	}
	for _, f := range report.Findings {
		a := result.Anomaly{
			Kind: string(f.Anomaly), Count: f.Count, Allowed: f.Excuse != "", Meaning: f.Anomaly.Meaning(), Promise: f.Anomaly.Promise(),
			Excuse: f.Excuse, Faults: f.Faults, Visualization: f.Visualization,
		}
		for _, example := range f.Examples {
			a.Examples = append(a.Examples, result.Example(example))
		}
		saved.Anomalies = append(saved.Anomalies, a)
	}
}

func (r *run) settings() []result.Setting {
	w := r.spec.Workload
	payload := fmt.Sprintf("generated, %.4g%% zeros", 100*w.Compressibility)
	if w.PayloadPool > 0 {
		payload += ", at most " + units.FormatCount(int64(w.PayloadPool)) + " distinct"
	}
	payload = cmp.Or(w.PayloadFile, w.ReplayFile, r.spec.Application.Samples, payload)
	keys := "none"
	if w.Accounts > 0 {
		keys = units.FormatCount(int64(w.Accounts)) + " accounts"
	}
	if w.Keys > 0 {
		keys = units.FormatCount(int64(w.Keys)) + ", " + w.KeyOrder
	}
	if w.KeySkew > 0 {
		keys += " with a skew of " + units.FormatNumber(w.KeySkew)
	}
	settings := []result.Setting{
		{Group: "workload", Name: "pattern", Value: w.Pattern},
		{Group: "workload", Name: "delivery", Value: cmp.Or(r.spec.Application.Delivery, w.Delivery)},
		{Group: "workload", Name: "durability", Value: cmp.Or(w.Durability, "the system's defaults")},
		{Group: "workload", Name: "payload", Value: payload},
		{Group: "workload", Name: "keys", Value: keys},
		{Group: "workload", Name: "seed", Value: strconv.FormatUint(r.spec.Seed, 10)},
	}
	settings = append(settings, r.shapeSettings()...)
	settings = append(settings, result.Setting{Group: "producer", Name: "buffer", Value: "at most " + units.FormatBytes(int64(w.BufferBytes))})
	settings = append(settings, r.groupSettings()...)
	for _, s := range r.deployment.Settings {
		settings = append(settings, result.Setting(s))
	}
	if r.cluster != nil {
		launched := r.cluster.Settings()
		for _, name := range slices.Sorted(maps.Keys(launched)) {
			if s := (result.Setting{Group: "broker", Name: name, Value: launched[name]}); !slices.Contains(settings, s) {
				settings = append(settings, s)
			}
		}
	}
	for i, s := range settings {
		if login.IsSecretName(s.Name) {
			settings[i].Value = login.Hidden
		}
	}
	return settings
}

func (r *run) groupSettings() (settings []result.Setting) {
	if r.spec.HasApplication() {
		return nil
	} else if !r.spec.Workload.Replays() {
		return r.queueSettings()
	}
	add := func(name, value string) {
		settings = append(settings, result.Setting{Group: "group", Name: name, Value: value})
	}
	w, groups := r.workload, r.workload.Groups
	if w.Subscriptions == 0 && w.Delivery != history.ExactlyOnce {
		return nil
	}
	if groups == nil {
		add("assignment", "fixed, without a group or commits")
		return settings
	}
	add("groups", units.FormatCount(int64(len(r.destinations.Groups))))
	add("assignor", string(groups.Assignor))
	add("session timeout", groups.SessionTimeout.String())
	switch w.Delivery {
	case history.AtMostOnce:
		add("commits", "before each batch is processed")
	case history.AtLeastOnce:
		add("commits", fmt.Sprintf("every %v, without waiting", groups.CommitInterval))
	case history.ExactlyOnce:
		add("commits", "in one transaction with each batch's output")
		add("producers' transactions", fmt.Sprintf("%v long, %.4g%% aborted", groups.CommitInterval, 100*w.Aborts))
	}
	return settings
}

func (r *run) versions() []result.Version {
	versions := []result.Version{{Name: "brokerlab", Version: host.Version()}}
	if r.cluster != nil {
		name, version := r.cluster.Software()
		if built, err := host.BuildVersion(r.spec.Target.Binary); err == nil {
			version = built + ", from " + r.spec.Target.Binary
		}
		if version != "" {
			versions = append(versions, result.Version{Name: name, Version: version})
		}
	}
	return append(versions,
		result.Version{Name: r.deployment.Library, Version: host.ModuleVersion(r.deployment.Library)},
		result.Version{Name: "Go", Version: runtime.Version()})
}
