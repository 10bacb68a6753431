// Package quorum owns the running of the controller: it makes each decision
// durable before it is applied or answered. With one node, the quorum is that
// node's own disk.
package quorum

import (
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Quorum is safe for concurrent use.
type Quorum struct {
	commitMu sync.Mutex // one decision at a time; taken before stateMu
	journal  *journal
	observer func(controller.Record)
	failed   error

	stateMu sync.RWMutex // never held across I/O, so that readers do not wait for a sync
	state   *controller.State
}

// Open recovers the metadata from the named journal, which it creates if need be.
func Open(fs vfs.FS, name string) (*Quorum, error) {
	state := controller.NewState()
	j, err := openJournal(fs, name, state)
	if err != nil {
		return nil, fmt.Errorf("reading the metadata: %w", err)
	}
	return &Quorum{journal: j, state: state, observer: func(controller.Record) {}}, nil
}

// Observe has observer told of each record from now on, in order, after it is
// applied and before its Commit returns.
func (q *Quorum) Observe(observer func(controller.Record)) {
	q.commitMu.Lock()
	defer q.commitMu.Unlock()
	q.observer = observer
}

// View calls read with the committed state, which it must neither change nor keep.
func (q *Quorum) View(read func(*controller.State)) {
	q.stateMu.RLock()
	defer q.stateMu.RUnlock()
	read(q.state)
}

// Commit calls decide with the latest state, and makes the records that it
// returns durable and applies them, all or none. After an error they may still
// take effect at the next start, so nothing more is decided until then.
func (q *Quorum) Commit(decide func(*controller.State) []controller.Record) error {
	q.commitMu.Lock()
	defer q.commitMu.Unlock()
	if q.failed != nil {
		return q.failed
	}
	records := decide(q.state)
	if len(records) == 0 {
		return nil
	}
	if err := q.journal.append(records); err != nil {
		q.failed = refusal.New(kerr.KafkaStorageError, "the metadata is read-only after a storage failure: %v", err)
		return q.failed
	}
	q.apply(records)
	for _, record := range records {
		q.observer(record)
	}
	return nil
}

func (q *Quorum) apply(records []controller.Record) {
	q.stateMu.Lock()
	defer q.stateMu.Unlock()
	for _, record := range records {
		q.state.Apply(record)
	}
}

// Close closes the journal.
func (q *Quorum) Close() error {
	q.commitMu.Lock()
	defer q.commitMu.Unlock()
	return q.journal.file.Close()
}
