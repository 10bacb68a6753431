package reports

import (
	"fmt"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// CatchUpSentences are about a backlog that was built on purpose. Other runs have none.
func (r run) CatchUpSentences() []string {
	b := r.Backlog
	if b == nil {
		return nil
	}
	sentences := []string{fmt.Sprintf("%s messages (%s) were waiting when the consumers went on, at %.2f s.",
		format.Count(b.Messages), format.Bytes(float64(b.Bytes)), b.ResumedS)}
	switch took := format.Micros(int64(b.DrainS * 1e6)); {
	case b.Drained:
		sentences = append(sentences, fmt.Sprintf("It drained to %s in %s, shrinking by %s; a subscription was given %s.",
			format.Count(b.Left), took, perSecond(b.DrainedPerS), perSecond(b.DeliveredPerS)))
	case b.DrainS > 0:
		sentences = append(sentences, fmt.Sprintf("It did not drain: %s were waiting %s later, and a subscription was given %s.",
			format.Count(b.Left), took, perSecond(b.DeliveredPerS)))
	}
	for _, row := range []namedSpread{{"built", b.PublishBuilding}, {"drained", b.PublishDraining}} {
		if row.Count > 0 {
			sentences = append(sentences, fmt.Sprintf("Publish latency while it %s: p50 %s, p99 %s, max %s (%s samples).",
				row.name, format.Micros(row.P50), format.Micros(row.P99), format.Micros(row.Max), format.Count(row.Count)))
		}
	}
	return sentences
}
