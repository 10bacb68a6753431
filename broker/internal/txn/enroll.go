package txn

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// Enrollment asks that partitions be part of a producer's open transaction.
type Enrollment struct {
	TransactionalID string
	ProducerID      int64
	ProducerEpoch   int16
	Partitions      []Partition
	// Add adds them, and begins a transaction if none is open. Without it they are only looked for.
	Add bool

	// latestEpoch is that of the latest coordinator that the asker knows of. One that has been
	// replaced, and has yet to learn it, would vouch for a transaction that its successor has ended.
	latestEpoch int32
}

// Enroll replies with an error, or nil, for each partition.
func (m *Machine) Enroll(step *coordinator.Step, req Enrollment, reply func([]error)) {
	refuse := func(err error) { reply(req.all(err)) }
	if m.epoch < req.latestEpoch {
		refuse(kerr.NotCoordinator)
		return
	}
	e := m.byID[req.TransactionalID]
	if err := e.checkHolder(Producer{req.ProducerID, req.ProducerEpoch}); err != nil {
		m.confirmRefusal(step, req.TransactionalID, Producer{req.ProducerID, req.ProducerEpoch})
		refuse(err)
		return
	}
	if req.Add && e.Ending() {
		m.hold(step, e, func(step *coordinator.Step) { m.Enroll(step, req, reply) }, refuse)
		return
	}
	if req.Add {
		m.add(step, e, req.Partitions)
	}
	errs := req.all(nil)
	for i, p := range req.Partitions {
		if e.Phase != ongoing || !e.has(p) {
			errs[i] = kerr.InvalidTxnState
		}
	}
	if req.Add || errors.Join(errs...) != nil {
		m.confirm(step, e.id)
	}
	reply(errs)
}

func (req *Enrollment) all(err error) []error {
	return slices.Repeat([]error{err}, len(req.Partitions))
}

func (m *Machine) add(step *coordinator.Step, e *entry, partitions []Partition) {
	if !slices.ContainsFunc(partitions, func(p Partition) bool { return !e.has(p) }) {
		return
	}
	next := e.State
	if e.Phase != ongoing {
		// The holder evidently knows its epoch, so whatever still comes from the one before is stale.
		next.Phase, next.StartMillis, next.former, next.raised = ongoing, step.WallMillis, Nobody, false
	}
	next.Partitions = slices.Concat(e.Partitions, partitions)
	slices.SortFunc(next.Partitions, Partition.compare)
	next.Partitions = slices.Compact(next.Partitions)
	m.save(step, e, next)
}
