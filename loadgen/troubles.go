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
	if used > 0 && 2*used < len(ends) && g.starts == nil {
		caveats = append(caveats, fmt.Sprintf("Only %s of %s partitions got a message. Send more, or use more keys or the round-robin partitioner.",
			units.FormatCount(int64(used)), units.FormatCount(int64(len(ends)))))
	}
	if u := g.catchUp; u != nil && u.figures.Drained && u.figures.DrainS < briefDrain.Seconds() {
		caveats = append(caveats, "The backlog drained too soon for its rate to mean much, since it is read every 10 ms and a consumer may have fetched ahead. Ask for a larger one.")
	}
	if g.workload.ConsumeAfter {
		caveats = append(caveats, "A queue has no log to read back, so workers emptied it after the load, and the checks go by what they were given. "+
			"Where the system stored each message, and delivery under load, were not checked.")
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
