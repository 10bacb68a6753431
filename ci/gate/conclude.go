package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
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
