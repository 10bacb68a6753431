package partition

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// maxReportedEpochs bounds a report. A log that is further ahead than this can
// still win an election, as long as it was among those that held everything.
const maxReportedEpochs = 16

func (s *Set) wantDecision() {
	select {
	case s.decisionWanted <- struct{}{}:
	default:
	}
}

// DecisionWanted yields when Requests may have something new.
func (s *Set) DecisionWanted() <-chan struct{} { return s.decisionWanted }

// Review has each leader check on its followers. StoodStill says that this node
// has itself not run for a while, for which they are not to blame.
func (s *Set) Review(now time.Time, stoodStill bool) {
	for _, p := range s.All() {
		if p.role.Load().leads {
			p.mu.Lock()
			if p.leader != nil && p.Err() == nil {
				if stoodStill {
					p.leader.Excuse(now)
				}
				p.review(now)
			}
			p.mu.Unlock()
		}
	}
}

// Requests returns all that the replicas want of the controller. Answered is to
// be called once that has been decided and observed; until then it is asked again.
func (s *Set) Requests() (requests controller.Requests, answered func()) {
	requests.From = s.self
	pending := map[*Partition]*controller.InSyncChange{}
	for _, p := range s.All() {
		if change := p.addRequests(&requests); change != nil {
			pending[p] = change
		}
	}
	return requests, func() {
		for p, change := range pending {
			p.mu.Lock()
			if p.leader != nil {
				p.leader.Answered(change)
				p.advanceHighWatermark()
			}
			p.mu.Unlock()
		}
	}
}

func (p *Partition) addRequests(requests *controller.Requests) *controller.InSyncChange {
	p.mu.Lock()
	defer p.mu.Unlock()
	self := p.set.self
	switch {
	case p.role.Load() == noRole:
	case p.Err() != nil:
		if !slices.Contains(p.state.Offline, self.ID) {
			requests.Offline = append(requests.Offline, p.ID)
		}
	case p.wantsRelief():
		requests.Damaged = append(requests.Damaged, controller.Damage{PartitionID: p.ID, LeaderEpoch: p.state.LeaderEpoch})
	case p.leader != nil && p.leader.Pending() != nil:
		requests.InSync = append(requests.InSync, *p.leader.Pending())
		return p.leader.Pending()
	case p.state.WantsReport(self.ID) && p.set.live(self):
		report := controller.Report{PartitionID: p.ID, LeaderEpoch: p.state.LeaderEpoch}
		epochs := p.log.Epochs()
		for _, e := range epochs[max(0, len(epochs)-maxReportedEpochs):] {
			report.Epochs = append(report.Epochs, controller.EpochEnd(e))
		}
		if end := p.log.EndOffset(); len(epochs) == 0 && end > 0 {
			report.Epochs = []controller.EpochEnd{{Epoch: seglog.NoEpoch, End: end}}
		}
		requests.Reports = append(requests.Reports, report)
	}
	return nil
}
