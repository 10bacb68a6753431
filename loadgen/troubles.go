package loadgen

import (
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// minBlockedShare is the least of their time that flat-out producers wait for a broker that is the limit.
const minBlockedShare = 0.1

func (g *Generator) troubles() []string {
	var troubles []string
	if i := slices.IndexFunc(g.senders, func(s *sender) bool { return s.firstErr != nil }); i >= 0 {
		troubles = append(troubles, fmt.Sprintf("A send ended with an error: %v.", g.senders[i].firstErr))
	}
	views := []*view{g.readBack}
	for _, s := range g.subscriptions {
		views = append(views, s.view)
	}
	if i := slices.IndexFunc(views, func(v *view) bool { return v.lastErr.Load() != nil }); i >= 0 {
		troubles = append(troubles, fmt.Sprintf("A consumer of %v met an error: %v.", views[i].id, *views[i].lastErr.Load()))
	}
	return troubles
}

// caveats says where the figures are not of what the workload seems to ask.
func (g *Generator) caveats(ends []history.Position) (caveats []string) {
	used := 0
	for _, end := range ends {
		if end.Offset > 0 {
			used++
		}
	}
	if used > 0 && 2*used < len(ends) {
		caveats = append(caveats, fmt.Sprintf("Only %s of %s partitions got a message. Send more, or use more keys or the round-robin partitioner.",
			units.FormatCount(int64(used)), units.FormatCount(int64(len(ends)))))
	}
	var blocked time.Duration
	for _, s := range g.senders {
		blocked += s.blame.blocked
	}
	if g.workload.Rate == 0 && blocked.Seconds() < minBlockedShare*g.clock.loadEnd().Seconds()*float64(len(g.senders)) {
		caveats = append(caveats, "The producers hardly ever waited for the broker, so the throughput may be the generator's limit and not the broker's.")
	}
	return caveats
}
