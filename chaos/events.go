package chaos

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// WriteHistory records the faults that struck the cluster, in a history whose
// clock began at origin. Those on clients are for the workload to record.
func WriteHistory(h *history.Writer, origin time.Time, records []Record) {
	process, nodes := h.NewProcess(), nodesWithoutData(records)
	for i, r := range records {
		if r.Began.IsZero() || r.Fault.Do.Layer() == ClientLayer {
			continue
		}
		e := history.Event{
			Kind: history.Fault, Began: r.Began.Sub(origin), At: max(r.Began.Sub(origin), r.Healed.Sub(origin)),
			Cause: r.Fault.Do.Cause(), Generation: int32(nodes[i]), Tag: h.Note(r.String()),
		}
		if !r.mayHaveBitten() {
			e.Cause = history.OtherFault // which excuses nothing
		}
		process.Record(&e)
	}
}

func (r Record) mayHaveBitten() bool { return !r.Began.IsZero() && (r.Bite.Confirmed || r.Err != nil) }

// nodesWithoutData returns, for each fault that loses data, the most nodes that
// were short of theirs at one time while it counted. A node counts until the
// replicas are in sync again. A disk's loss adds to a power cut, and not the
// reverse, since a power cut takes nothing from a system that syncs.
func nodesWithoutData(records []Record) []int {
	most := make([]int, len(records))
	var open []int
	for i, r := range records {
		if r.Fault.Settled && !r.Began.IsZero() {
			// It saw the replicas in sync, perhaps a moment before the watch that sets Restored did.
			open = nil
		}
		if !r.Fault.Do.Cause().LosesData() || !r.mayHaveBitten() {
			continue
		}
		open = append(slices.DeleteFunc(open, func(earlier int) bool {
			restored := records[earlier].Restored
			return !restored.IsZero() && !restored.After(r.Began)
		}), i)
		short := map[history.Cause]map[string]bool{history.PowerCut: {}, history.DiskLoss: {}}
		for _, j := range open {
			for _, node := range records[j].Nodes {
				short[history.PowerCut][node], short[records[j].Fault.Do.Cause()][node] = true, true
			}
		}
		for _, j := range open {
			most[j] = max(most[j], len(short[records[j].Fault.Do.Cause()]))
		}
	}
	return most
}
