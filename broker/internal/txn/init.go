package txn

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Init asks to hold a transactional id.
type Init struct {
	TransactionalID string
	TimeoutMillis   int32
	// Producer is who the client has been, if it wants to go on at a new epoch.
	// Nobody takes the id over from whoever has it.
	Producer Producer
	// SpareID is an unused producer id, in case one is needed.
	SpareID int64
}

// Grant says who a client is from now on, or why it was refused.
type Grant struct {
	Producer Producer
	Err      error
}

func refuseTo(reply func(Grant)) func(error) { return func(err error) { reply(Grant{Nobody, err}) } }

// Init gives out a new epoch, once any transaction of the old one has ended.
func (m *Machine) Init(step *coordinator.Step, req Init, reply func(Grant)) {
	refuse := refuseTo(reply)
	retry := func(step *coordinator.Step) { m.Init(step, req, reply) }
	next := State{
		Producer: Producer{ID: req.SpareID}, Phase: empty, TimeoutMillis: req.TimeoutMillis, StartMillis: -1, former: req.Producer, nextID: -1,
	}
	switch e := m.byID[req.TransactionalID]; {
	case req.TimeoutMillis <= 0 || int64(req.TimeoutMillis) > m.limits.MaxTimeoutMillis:
		refuse(kerr.InvalidTransactionTimeout)
	case e == nil:
		e = &entry{id: req.TransactionalID, place: -1}
		m.byID[e.id] = e
		m.save(step, e, next)
		reply(Grant{Producer: e.Producer})
	case req.Producer != Nobody && req.Producer != e.former && !e.heldBy(req.Producer):
		m.confirmRefusal(step, req.TransactionalID, req.Producer)
		refuse(kerr.ProducerFenced)
	case e.Phase == ongoing:
		m.decide(step, e, false, e.raisedFor(req.Producer))
		retry(step)
	case e.Ending():
		m.hold(step, e, retry, refuse)
	default:
		raised := req.Producer != Nobody && req.Producer == e.former
		if raised && e.Producer.Epoch <= lastEpoch {
			next.Producer = e.Producer
		} else if e.Producer.Epoch < lastEpoch {
			next.Producer = Producer{e.Producer.ID, e.Producer.Epoch + 1}
		}
		m.save(step, e, next)
		reply(Grant{Producer: e.Producer})
	}
}

// heldBy reports whether p may begin the next transaction.
func (s *State) heldBy(p Producer) bool { return p == s.holder() && p.Epoch <= lastEpoch }

// checkHolder refuses anyone but the holder of an id, which may be unknown.
func (e *entry) checkHolder(p Producer) error {
	switch {
	case e != nil && e.heldBy(p):
		return nil
	case e != nil && p.ID >= 0 && (p.ID == e.Producer.ID || p.ID == e.nextID || p.ID == e.former.ID):
		return kerr.ProducerFenced
	}
	return kerr.InvalidProducerIDMapping
}

// confirmRefusal confirms that p does not hold an id, unless its epoch is over, which no later coordinator can change.
func (m *Machine) confirmRefusal(step *coordinator.Step, id string, p Producer) {
	if e := m.byID[id]; e == nil || p.ID != e.Producer.ID || p.Epoch >= e.Producer.Epoch {
		m.confirm(step, id)
	}
}
