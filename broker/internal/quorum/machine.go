package quorum

import (
	"encoding/json"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// proposal is the content of an ordinary entry.
type proposal struct {
	ID   uint64 `json:"id"`
	Node int32  `json:"node"`
	// Base is the version that the records were decided on.
	Base uint64 `json:"base"`
	// Losses counts the earlier proposals of the same Commit.
	Losses uint `json:"losses,omitempty"`
	// Without records, a proposal only gives up its node's place in the line.
	Records []controller.Record `json:"records,omitempty"`
}

// ledger is what is replicated besides the controller's state.
type ledger struct {
	// Version counts the proposals that have taken effect.
	Version uint64 `json:"version"`
	// LastWon holds each node's latest such proposal. A node has one under way
	// at a time, so it learns the outcome even from a snapshot.
	LastWon map[int32]uint64 `json:"last_won"`
	Members members          `json:"members"`
}

// image is the content of a snapshot.
type image struct {
	ledger
	Records []controller.Record `json:"records"`
}

// machine is the replicated state. Only the loop changes it, so the loop reads it without a lock.
type machine struct {
	observersMu sync.Mutex // held from a change until all have seen it; taken before stateMu
	observers   []func(*controller.State)

	stateMu sync.RWMutex // guards state and Version; never held across I/O
	state   *controller.State
	ledger
}

func (m *machine) view(read func(state *controller.State, version uint64)) {
	m.stateMu.RLock()
	defer m.stateMu.RUnlock()
	read(m.state, m.Version)
}

func (m *machine) observe(observer func(*controller.State)) {
	m.observersMu.Lock()
	defer m.observersMu.Unlock()
	m.observers = append(m.observers, observer)
	observer(m.state)
}

func (m *machine) change(mutate func()) {
	m.observersMu.Lock()
	defer m.observersMu.Unlock()
	m.stateMu.Lock()
	mutate()
	m.stateMu.Unlock()
	for _, observer := range m.observers {
		observer(m.state)
	}
}

// apply reports whether the proposal took effect.
func (m *machine) apply(p proposal) bool {
	if p.Base != m.Version || len(p.Records) == 0 {
		return false
	}
	m.change(func() {
		for _, record := range p.Records {
			m.state.Apply(record)
		}
		m.Version++
		m.LastWon[p.Node] = p.ID
	})
	return true
}

func (m *machine) snapshot() ([]byte, error) {
	return json.Marshal(image{m.ledger, m.state.Snapshot()})
}

func (m *machine) restore(snapshot []byte) error {
	var from image
	if err := json.Unmarshal(snapshot, &from); err != nil {
		return err
	}
	if from.LastWon == nil {
		from.LastWon = map[int32]uint64{}
	}
	state := controller.NewState()
	for _, record := range from.Records {
		state.Apply(record)
	}
	m.change(func() { m.state, m.ledger = state, from.ledger })
	return nil
}
