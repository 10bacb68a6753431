package txn

import (
	"container/heap"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

const (
	// maxHold is how long a request waits for the markers of the transaction
	// before. Waiting spares its client a back-off many times as long as markers take.
	maxHold = 500 * time.Millisecond
	// maxHeld bounds the requests that wait so, for one transactional id.
	maxHeld = 256
	// maxDuePerTick bounds the batch that one tick writes.
	maxDuePerTick = 256
)

// Limits are the settings that a Machine follows.
type Limits struct {
	MaxTimeoutMillis int64
	// IDExpiryMillis is how long an id outlasts its last transaction.
	IDExpiryMillis int64
}

// Decision is a transaction's outcome, once it is committed to the log.
type Decision struct {
	TransactionalID string
	// Producer is the one for the markers. Raised says that its epoch is above the transaction's.
	Producer   Producer
	Raised     bool
	Commit     bool
	Partitions []Partition
}

// Machine coordinates transactional ids. It is a coordinator.Machine.
type Machine struct {
	limits Limits
	epoch  int32
	mark   func(Decision)
	byID   map[string]*entry
	agenda agenda
}

// entry is a transactional id.
type entry struct {
	id string
	State
	held []heldRequest
	// due is when its transaction times out, its first held request is given up, or it expires.
	due   time.Time
	place int // in the agenda, or -1
}

type heldRequest struct {
	until time.Time
	retry func(*coordinator.Step)
	fail  func(error)
}

// NewMachine returns a machine with no ids, for one coordinator epoch. It calls mark, as
// an effect, to have a decision's markers written, and is to be told by Marked when they all are.
func NewMachine(limits Limits, epoch int32, mark func(Decision)) *Machine {
	return &Machine{limits: limits, epoch: epoch, mark: mark, byID: map[string]*entry{}}
}

// Apply replays the log. What the machine writes itself it knows already.
func (m *Machine) Apply(batch coordinator.Entry) error {
	if batch.Live {
		return nil
	}
	for _, record := range batch.Records {
		var key kmsg.TxnMetadataKey
		if err := key.ReadFrom(record.Key); err != nil {
			return fmt.Errorf("reading a transactional id: %w", err)
		}
		if record.Value == nil {
			delete(m.byID, key.TransactionalID)
			continue
		}
		state, err := decodeState(record.Value)
		if err != nil {
			return err
		}
		m.byID[key.TransactionalID] = &entry{id: key.TransactionalID, State: state, place: -1}
	}
	return nil
}

// Loaded takes up the transactions that the last coordinator left decided.
func (m *Machine) Loaded(step *coordinator.Step) {
	for _, e := range m.byID {
		m.schedule(step, e)
		if e.Ending() {
			m.requestMarkers(step, e)
		}
	}
}

// Deadline returns when something is next due.
func (m *Machine) Deadline() time.Time {
	if len(m.agenda) == 0 {
		return time.Time{}
	}
	return m.agenda[0].due
}

// Tick aborts transactions that have timed out, gives up on held requests, and forgets idle ids.
func (m *Machine) Tick(step *coordinator.Step) {
	for n := 0; n < maxDuePerTick && len(m.agenda) > 0 && !m.agenda[0].due.After(step.Now); n++ {
		switch e := m.agenda[0]; {
		case e.Phase == ongoing:
			m.decide(step, e, false, e.raisedFor(e.Producer))
		case e.Ending():
			e.held[0].fail(kerr.ConcurrentTransactions)
			e.held = e.held[1:]
			m.schedule(step, e)
		default:
			heap.Pop(&m.agenda)
			delete(m.byID, e.id)
			step.Write(encodeKey(e.id), nil)
		}
	}
}

// Describe returns the state of an id.
func (m *Machine) Describe(id string) (state State, found bool) {
	if e := m.byID[id]; e != nil {
		return e.State, true
	}
	return State{}, false
}

// All yields every id with its state, in no order.
func (m *Machine) All() iter.Seq2[string, State] {
	return func(yield func(string, State) bool) {
		for id, e := range m.byID {
			if !yield(id, e.State) {
				return
			}
		}
	}
}

// save is the only way in which a state changes.
func (m *Machine) save(step *coordinator.Step, e *entry, next State) {
	e.State = next
	e.UpdatedMillis = step.WallMillis
	step.Write(encodeKey(e.id), e.encode())
	m.schedule(step, e)
}

// confirm is for a reply that changes nothing, but would be wrong from a coordinator that has been replaced
// and has yet to learn it. It writes the id's state again, so the reply waits for a commit, which such a one never gets.
func (m *Machine) confirm(step *coordinator.Step, id string) {
	switch e := m.byID[id]; {
	case len(step.Records) > 0:
	case e != nil:
		step.Write(encodeKey(id), e.encode())
	case ValidID(id):
		step.Write(encodeKey(id), nil)
	}
}

// hold puts a request off until the markers are written.
func (m *Machine) hold(step *coordinator.Step, e *entry, retry func(*coordinator.Step), fail func(error)) {
	if len(e.held) >= maxHeld {
		fail(kerr.ConcurrentTransactions)
		return
	}
	e.held = append(e.held, heldRequest{step.Now.Add(maxHold), retry, fail})
	m.schedule(step, e)
}
