package capacity

import (
	"fmt"

	"github.com/brokerlab/brokerlab/internal/result"
)

var notTheTarget = map[result.Limit]string{
	result.GeneratorLimit: "The generator was the limit, and not the broker, which may do more. Give the generator more producers, or a machine of its own.",
	result.MachineLimit:   "The generator's machine had no CPU to spare, so the broker may do more. Run the two on separate machines.",
	result.QuotaLimit:     "A quota was the limit, so this is the rate that the login is allowed, and not the broker's capacity.",
	result.UnknownLimit:   "The next rate up was inconclusive, so the broker may do more.",
}

// conclude gives a finished search its limit and verdict. Only the target's own
// limit can fail it: behind any other, the target may be able to do what was asked.
func conclude(s *result.Study, minThroughput float64) {
	c := s.Capacity
	var why string
	for _, t := range c.Trials {
		if t.Rate == c.MissedRate && t.Limit != "" {
			c.Limit, why = t.Limit, t.Why
		}
	}
	caveat := notTheTarget[c.Limit]
	if c.Limit == "" {
		caveat = "The highest rate allowed held, so the broker may do more."
	}
	if caveat != "" {
		s.Warnings = append([]string{caveat}, s.Warnings...)
	}
	switch {
	case c.Rate == 0:
		s.Reasons = []string{fmt.Sprintf("No rate was confirmed, down to %s. %s", rateText(c.MissedRate), why)}
	case c.Rate < minThroughput:
		s.Reasons = []string{fmt.Sprintf("Expected a throughput of at least %s, and confirmed %s.", rateText(minThroughput), rateText(c.Rate))}
	default:
		s.Verdict = result.Pass
		return
	}
	// Between the two rates nothing was tried.
	if s.Verdict = result.Inconclusive; c.Limit == result.TargetLimit && (c.Rate == 0 || c.MissedRate <= minThroughput) {
		s.Verdict = result.Fail
	}
}
