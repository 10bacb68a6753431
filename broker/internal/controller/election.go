package controller

import "slices"

const noEpoch = -1

// LogReport is what a replica holds.
type LogReport struct {
	Broker int32 `json:"broker"`
	// Epochs has where each of the log's last few leader epochs ends, oldest
	// first. It is empty for a log that was never written to, and has only
	// noEpoch for one that starts after deleted records and has none of its own.
	Epochs []EpochEnd `json:"epochs,omitempty"`
}

// EpochEnd is the offset after the last record of a leader epoch.
type EpochEnd struct {
	Epoch int32 `json:"epoch"`
	End   int64 `json:"end"`
}

func (r LogReport) tip() EpochEnd {
	if len(r.Epochs) == 0 {
		return EpochEnd{Epoch: noEpoch}
	}
	return r.Epochs[len(r.Epochs)-1]
}

func (r LogReport) newerThan(other LogReport) bool {
	mine, theirs := r.tip(), other.tip()
	if (mine.Epoch == noEpoch || theirs.Epoch == noEpoch) && mine.End != theirs.End {
		// Only committed records are deleted, so a log that ends before them is behind.
		return mine.End > theirs.End
	}
	return mine.Epoch > theirs.Epoch || mine.Epoch == theirs.Epoch && mine.End > theirs.End
}

// contains holds because two logs that share one record share all before it.
func (r LogReport) contains(other LogReport) bool {
	tip := other.tip()
	return len(other.Epochs) == 0 || slices.ContainsFunc(r.Epochs, func(e EpochEnd) bool { return e.Epoch == tip.Epoch && e.End >= tip.End })
}

// WantsReport says whether the partition is waiting to hear what a replica holds.
func (p *Partition) WantsReport(broker int32) bool {
	_, reported := p.reportOf(broker)
	return p.Leader == NoLeader && !reported && !slices.Contains(p.Offline, broker)
}

func (p *Partition) reportOf(broker int32) (LogReport, bool) {
	for _, r := range p.Reports {
		if r.Broker == broker {
			return r, true
		}
	}
	return LogReport{}, false
}

func (e *edit) dropReport(broker int32) {
	var kept []LogReport
	for _, r := range e.Reports {
		if r.Broker != broker {
			kept = append(kept, r)
		}
	}
	e.Reports = kept
}

// elect prefers a replica that is known to hold everything committed. While one
// is merely down, the partition waits for it, unless the topic allows otherwise.
func (e *edit) elect() {
	for _, trusted := range [][]int32{e.InSync, e.Eligible} {
		for _, id := range e.Replicas {
			if slices.Contains(trusted, id) && e.usable(id) {
				e.Leader = id
				if !slices.Contains(e.InSync, id) {
					e.setInSync([]int32{id})
				}
				return
			}
		}
	}
	if len(e.Eligible) > 0 && !e.topic.UncleanElection {
		return
	}
	if id, found := e.fullestLog(); found {
		// What the others hold beyond the new leader's log is about to be dropped.
		// The crashed ones count until the set has grown, in case it loses its own.
		e.Leader, e.Eligible = id, nil
		e.setInSync([]int32{id})
	}
}

// fullestLog chooses by the replicas' reports, once it has all that it needs.
//
// Each crashed replica has a prefix of a log that held everything committed, so
// the newest of them has the most of it. Any other replica may have strayed, and
// wins only with a log that contains that one.
func (e *edit) fullestLog() (id int32, found bool) {
	if len(e.Replicas) == 1 {
		return e.Replicas[0], e.usable(e.Replicas[0])
	}
	var reports []LogReport
	var baseline LogReport
	for _, id := range e.Replicas {
		report, reported := e.reportOf(id)
		crashed := slices.Contains(e.Crashed, id)
		switch {
		case reported:
			reports = append(reports, report)
			if crashed && report.newerThan(baseline) {
				baseline = report
			}
		case e.usable(id), crashed && !e.topic.UncleanElection:
			return 0, false
		}
	}
	var best LogReport
	for _, report := range reports {
		if report.contains(baseline) && (!found || report.newerThan(best)) {
			best, found = report, true
		}
	}
	return best.Broker, found
}
