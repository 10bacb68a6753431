package controller

import "slices"

// Requests is what one broker asks about the partitions that it holds. Each is
// carried out or ignored by itself; the broker sees which in the new state.
type Requests struct {
	From    Life
	InSync  []InSyncChange
	Reports []Report
	// Offline lists the logs that have had a storage failure.
	Offline []PartitionID
	Damaged []Damage
	Moves   []Move
}

// InSyncChange is a leader's request for another in-sync set.
type InSyncChange struct {
	PartitionID
	// Version is that of the partition as the leader knew it.
	Version int32
	Remove  []int32
	// Add names the lives that caught up: a later one may have lost it all again.
	Add []Life
}

// Report is what a replica held once it knew that the partition had no leader.
type Report struct {
	PartitionID
	LeaderEpoch int32
	Epochs      []EpochEnd
}

// Damage is a replica's request to stop being counted on, so that it can be filled anew.
type Damage struct {
	PartitionID
	LeaderEpoch int32
}

// Move is a leader's request to hand over to an in-sync replica.
type Move struct {
	PartitionID
	LeaderEpoch int32
	To          int32
	// Prefer also makes that replica the preferred leader, so that it stays.
	Prefer bool
}

// Empty reports whether nothing is asked.
func (r *Requests) Empty() bool {
	return len(r.InSync)+len(r.Reports)+len(r.Offline)+len(r.Damaged)+len(r.Moves) == 0
}

// DecideRequests carries out what is still valid.
func (s *State) DecideRequests(r Requests) []Record {
	if !s.current(r.From) {
		return nil
	}
	from, edits := r.From.ID, s.newEdits()
	for _, id := range r.Offline {
		edits.change(id, func(e *edit) {
			if slices.Contains(e.Replicas, from) && !slices.Contains(e.Offline, from) {
				e.distrust(from)
				e.dropReport(from)
				e.Offline = slices.Concat(e.Offline, []int32{from})
			}
		})
	}
	for _, damage := range r.Damaged {
		edits.change(damage.PartitionID, func(e *edit) {
			if e.LeaderEpoch == damage.LeaderEpoch && slices.Contains(e.Replicas, from) && e.CanSpare(from) {
				e.distrust(from)
				// In a new epoch, the leader has forgotten how much the replica held.
				e.deposed = true
			}
		})
	}
	for _, change := range r.InSync {
		edits.change(change.PartitionID, func(e *edit) { s.changeInSync(e, from, change) })
	}
	for _, report := range r.Reports {
		edits.change(report.PartitionID, func(e *edit) {
			if e.LeaderEpoch == report.LeaderEpoch && slices.Contains(e.Replicas, from) && e.live(from) && e.WantsReport(from) {
				e.Reports = slices.Concat(e.Reports, []LogReport{{from, report.Epochs}})
			}
		})
	}
	for _, move := range r.Moves {
		edits.change(move.PartitionID, func(e *edit) {
			if e.Leader == from && e.LeaderEpoch == move.LeaderEpoch && slices.Contains(e.InSync, move.To) {
				if e.Leader = move.To; move.Prefer {
					e.Replicas = slices.Concat([]int32{move.To}, without(e.Replicas, move.To))
				}
			}
		})
	}
	return edits.records
}

func (s *State) changeInSync(e *edit, from int32, change InSyncChange) {
	if e.Leader != from || e.Version != change.Version || slices.Contains(change.Remove, from) {
		return
	}
	inSync := without(e.InSync, change.Remove...)
	for _, life := range change.Add {
		if !s.current(life) || !e.usable(life.ID) || !slices.Contains(e.Replicas, life.ID) || slices.Contains(inSync, life.ID) {
			return
		}
		inSync = append(inSync, life.ID)
	}
	e.setInSync(inSync)
}
