package txn

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// End asks to commit or abort.
type End struct {
	TransactionalID string
	Producer        Producer
	Commit          bool
	// Raise is the second protocol: the epoch ends with the transaction.
	Raise bool
	// SpareID is an unused producer id. It is looked at only if NeedsSpareID.
	SpareID int64
}

// NeedsSpareID reports whether the producer's epochs may be used up by this end.
func (req *End) NeedsSpareID() bool { return req.Raise && req.Producer.Epoch == lastEpoch }

// End decides a transaction. It replies without waiting for the markers, since
// every later coordinator will write them too.
func (m *Machine) End(step *coordinator.Step, req End, reply func(Grant)) {
	refuse := refuseTo(reply)
	e := m.byID[req.TransactionalID]
	// A repeat names the epoch that its transaction had, which in the first protocol is still the current one.
	repeat := req.Raise && e != nil && e.Phase != empty && req.Producer != Nobody && req.Producer == e.former
	if err := e.checkHolder(req.Producer); err != nil && !repeat {
		m.confirmRefusal(step, req.TransactionalID, req.Producer)
		refuse(err)
		return
	}
	switch {
	case repeat || !req.Raise && e.Phase != ongoing:
		// It may be meant for a later transaction of the same epoch, begun at this coordinator's successor.
		m.confirm(step, e.id)
		if !e.ended(req.Commit) {
			refuse(kerr.InvalidTxnState)
			return
		}
	case !req.Raise:
		m.decide(step, e, req.Commit, e.State)
	case e.Ending():
		m.hold(step, e, func(step *coordinator.Step) { m.End(step, req, reply) }, refuse)
		return
	case e.Phase != ongoing && req.Commit:
		m.confirm(step, e.id)
		refuse(kerr.InvalidTxnState)
		return
	default:
		// An abort with nothing begun is how a producer fences a first write that may be on its way.
		next := e.raisedFor(req.Producer)
		if req.NeedsSpareID() {
			next.nextID = req.SpareID
		}
		m.decide(step, e, req.Commit, next)
	}
	if holder := e.holder(); e.heldBy(holder) {
		reply(Grant{Producer: holder})
	} else {
		// A timeout took the last epoch. Only InitProducerId can go on from there.
		refuse(kerr.ProducerFenced)
	}
}

// raisedFor returns the state at the next epoch, which former may claim.
func (s *State) raisedFor(former Producer) State {
	next := *s
	next.Producer.Epoch++
	next.former, next.raised = former, true
	return next
}

func (m *Machine) decide(step *coordinator.Step, e *entry, commit bool, next State) {
	if next.Phase = prepareAbort; commit {
		next.Phase = prepareCommit
	}
	if len(next.Partitions) == 0 {
		m.save(step, e, next.completed())
		return
	}
	m.save(step, e, next)
	m.requestMarkers(step, e)
}

func (m *Machine) requestMarkers(step *coordinator.Step, e *entry) {
	decision := Decision{
		TransactionalID: e.id, Producer: e.Producer, Raised: e.raised, Commit: e.Phase == prepareCommit, Partitions: e.Partitions,
	}
	step.After(func() { m.mark(decision) })
}

// Marked completes a transaction whose markers are all committed. The requests
// that waited for that go on in the same step, so that their records share its commit.
func (m *Machine) Marked(step *coordinator.Step, id string) {
	e := m.byID[id]
	held := e.held
	e.held = nil
	m.save(step, e, e.completed())
	for _, request := range held {
		request.retry(step)
	}
}

func (s *State) completed() State {
	next := *s
	if next.Phase = completeAbort; s.Phase == prepareCommit {
		next.Phase = completeCommit
	}
	next.Producer, next.nextID, next.Partitions = s.holder(), -1, nil
	return next
}
