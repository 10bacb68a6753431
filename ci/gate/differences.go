package gate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

func (g *gate) warnAboutSides() {
	baseline, candidate := g.baseline.example, g.candidate.example
	if !slices.Equal(baseline.Promise, candidate.Promise) {
		g.Warn("The two sides promise different things, and the weaker promise is usually the faster.")
	}
	if rates := figure.Across(g.baseline.Runs, figure.Throughput); len(rates) > 0 && figure.Median(rates) < heldShare*baseline.OfferedRate() && len(baseline.Faults) == 0 {
		g.Warn("The baseline did not hold the rate, so its latency is that of a growing queue. Pass a --rate of about 40% of its capacity.")
	}
	if g.paired() {
		return
	}
	g.Warn("The sides did not run in turns, so any change in the machine's speed between them counts as the candidate's.")
	if unlike := machineDifferences(g.baseline.machine, g.candidate.machine); len(unlike) > 0 {
		g.Warn("The baseline was measured on a different machine, so the verdict may be about the machines: " + strings.Join(unlike, "; ") + ".")
	}
	if baseline.Load != candidate.Load || math.Abs(baseline.DurationS-candidate.DurationS) > baseline.DurationS/10 {
		g.Warn("The saved runs had a different workload; the differences are listed.")
	}
}

func machineDifferences(baseline, candidate result.Machine) []string {
	facts := func(m result.Machine) map[string]string {
		return map[string]string{
			"system": m.OS + "/" + m.Arch, "kernel": m.Kernel, "processor": m.CPU, "cores": strconv.Itoa(m.Cores),
			// The same machine reports a little more or less from boot to boot.
			"memory": fmt.Sprintf("%.0f GiB", float64(m.MemoryBytes)/units.GiB),
		}
	}
	return unlike(facts(baseline), facts(candidate))
}

func differences(baseline, candidate *result.Run) []string {
	facts := func(r *result.Run) map[string]string {
		l := r.Load
		all := map[string]string{
			"target": r.Target.Name, "nodes": strconv.Itoa(r.Target.Nodes), "rate": units.FormatNumber(l.Rate), "size": units.ExactBytes(int64(l.SizeBytes)),
			"topics": strconv.Itoa(l.Topics), "partitions": strconv.Itoa(l.Partitions), "replicas": strconv.Itoa(l.Replicas),
			"producers": strconv.Itoa(l.Producers), "subscriptions": strconv.Itoa(l.Subscriptions), "consumers": strconv.Itoa(l.Consumers),
		}
		if len(r.Faults) == 0 {
			all["warm-up and duration"] = fmt.Sprintf("%.3g s and %.3g s", r.WarmupS, r.DurationS)
		}
		for _, s := range r.Settings {
			all[s.Group+" "+s.Name] = s.Value
		}
		for _, v := range r.Versions {
			all[v.Name] = v.Version
		}
		return all
	}
	return unlike(facts(baseline), facts(candidate))
}

func unlike(baseline, candidate map[string]string) (phrases []string) {
	both := maps.Clone(baseline)
	maps.Copy(both, candidate)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if baseline[name] != candidate[name] {
			phrases = append(phrases, fmt.Sprintf("%s: %s in the baseline, %s in the candidate", name, cmp.Or(baseline[name], "not set"), cmp.Or(candidate[name], "not set")))
		}
	}
	return phrases
}
