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

// heldShare is how much of its rate a baseline must reach for its latency to be the broker's, and not a queue's.
const heldShare = 0.95

// dropUnmeasured gives up a default metric that a side's system cannot tell, such as the CPU of a URL.
func (g *gate) dropUnmeasured() {
	for _, s := range []*side{g.baseline, g.candidate} {
		if !g.chosen && s.useless() < len(s.Runs) && len(figure.Across(s.Runs, figure.CPUPerMessage)) == 0 && slices.Contains(g.rule.gated, figure.CPUPerMessage) {
			g.rule.gated = slices.DeleteFunc(g.rule.gated, func(name string) bool { return name == figure.CPUPerMessage })
			g.Warn(fmt.Sprintf("The %s's CPU is not known, so %s is not gated.", s.role, figure.CPUPerMessage))
		}
	}
}

func (s *side) useless() (n int) {
	for _, r := range s.Runs {
		if len(r.Figures) == 0 {
			n++
		}
	}
	return n
}

// conclude puts the verdict into words, and adds what a reader needs to trust it.
func (g *gate) conclude() {
	if g.paired() {
		pairs := min(len(g.baseline.Runs), len(g.candidate.Runs))
		g.baseline.Runs, g.candidate.Runs = g.baseline.Runs[:pairs], g.candidate.Runs[:pairs]
	}
	g.Gate.Baseline, g.Gate.Candidate = g.baseline.Side, g.candidate.Side
	var reasons []string
	switch {
	case g.candidate.failure != "":
		g.Verdict, reasons = result.Fail, []string{g.candidate.failure}
	case g.baseline.failure != "":
		g.Verdict, reasons = result.Inconclusive, []string{g.baseline.failure}
	default:
		reasons = reasonsFor(g.Verdict, g.Gate.Metrics)
	}
	g.Reasons = append(reasons, g.Reasons...)
	if g.Gate.Judged == 0 {
		_, g.Gate.Metrics = decide(g.evidence(), g.rule, 0)
	}
	for _, s := range []*side{g.baseline, g.candidate} {
		if n := s.useless(); n > 0 && s.failure == "" {
			g.Warn(strings.TrimSpace(fmt.Sprintf("%d of the %s's %d runs gave no figures, and count against either verdict. %s", n, s.role, len(s.Runs), s.doubt)))
		}
	}
	if g.baseline.example != nil && g.candidate.example != nil {
		g.Gate.Differences = differences(g.baseline.example, g.candidate.example)
		g.warnAboutSides()
	}
}

func reasonsFor(verdict result.Verdict, metrics []result.Comparison) (reasons []string) {
	for _, c := range metrics {
		switch {
		case !c.Gated || c.Verdict != verdict || verdict == result.Pass:
		case c.Low == nil:
			reasons = append(reasons, fmt.Sprintf("Too few runs measured %s.", c.Name))
		case verdict == result.Fail:
			reasons = append(reasons, fmt.Sprintf("%s is worse by %s, and by at least %s; the margin is %s.", c.Name, percent(c.Ratio), percent(*c.Low), percent(c.Margin)))
		default:
			reasons = append(reasons, fmt.Sprintf("%s may be worse by anything from %s to %s, and the margin is %s. More --pairs, a quieter machine or a wider --margin would tell.",
				c.Name, percent(*c.Low), percent(*c.High), percent(c.Margin)))
		}
	}
	return reasons
}

func percent(ratio float64) string { return fmt.Sprintf("%.1f%%", 100*(ratio-1)) }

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
