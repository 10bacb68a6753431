package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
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
			Rate: w.Rate, SizeBytes: w.SizeBytes, Topics: w.Topics, Partitions: w.Partitions, Replicas: r.deployment.Replicas,
			Producers: w.Producers, Subscriptions: w.Subscriptions, Consumers: w.Consumers, Acks: w.Acks, Compression: w.Compression,
		},
		Messages: result.Messages{
			Sent: load.last.Sent, Acked: load.last.Acked, Unknown: load.last.Sent - load.last.Acked,
			Received: load.last.Received, ReadBack: load.last.ReadBack,
		},
		Throughput: load.Throughput, Latency: load.Latency, Timeline: load.Timeline,
		Settings: r.settings(), Versions: r.versions(), Machine: host.Machine(), Command: r.options.Command,
	}
	if report != nil {
		addCheck(saved, report)
	}
	saved.Messages.Unsent = load.Unsent
	decide(saved, r.spec, r.doubts)
	return saved
}

func addCheck(saved *result.Run, report *linearizability.Report) {
	c := report.Counts
	saved.Verdict, saved.Reasons = result.Verdict(report.Verdict), report.Reasons
	saved.Messages = result.Messages{Sent: c.Sent, Acked: c.Acked, Failed: c.Failed, Unknown: c.Unknown, Received: c.Received, ReadBack: c.ReadBack}
	saved.Coverage = result.Coverage{LogMessages: c.ReadBack, PorcupineMessages: c.Modelled}
	for _, f := range report.Findings {
		a := result.Anomaly{Kind: string(f.Anomaly), Count: f.Count, Allowed: f.Excuse != "", Meaning: f.Anomaly.Meaning(), Excuse: f.Excuse}
		for _, example := range f.Examples {
			a.Examples = append(a.Examples, result.Example(example))
		}
		saved.Anomalies = append(saved.Anomalies, a)
	}
}

func (r *run) settings() []result.Setting {
	w := r.spec.Workload
	payload := fmt.Sprintf("generated, %.4g%% zeros", 100*w.Compressibility)
	if w.PayloadFile != "" {
		payload = w.PayloadFile
	}
	keys := "none"
	if w.Keys > 0 {
		keys = units.FormatCount(int64(w.Keys)) + ", " + w.KeyOrder
	}
	settings := []result.Setting{
		{Group: "workload", Name: "pattern", Value: w.Pattern},
		{Group: "workload", Name: "delivery", Value: w.Delivery},
		{Group: "workload", Name: "payload", Value: payload},
		{Group: "workload", Name: "keys", Value: keys},
		{Group: "workload", Name: "seed", Value: strconv.FormatUint(r.spec.Seed, 10)},
		{Group: "producer", Name: "buffer", Value: "at most " + units.FormatBytes(int64(w.BufferBytes))},
	}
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
	return settings
}

func (r *run) versions() []result.Version {
	versions := []result.Version{{Name: "brokerlab", Version: host.Version()}}
	if r.cluster != nil {
		if name, version := r.cluster.Software(); version != "" {
			versions = append(versions, result.Version{Name: name, Version: version})
		}
	}
	return append(versions,
		result.Version{Name: r.deployment.Library, Version: host.ModuleVersion(r.deployment.Library)},
		result.Version{Name: "Go", Version: runtime.Version()})
}
