package sim

import (
	"fmt"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// filler is the key and the value of records that nobody accounts for.
const filler = "filler"

// transaction is what clients know of one. Its ledger's mu guards all but the first three fields.
type transaction struct {
	number int64
	id     string
	// doomed is one that its producer never means to commit.
	doomed bool

	hasOffset bool
	// mayCommit says that its commit was asked for, and by no zombie.
	mayCommit bool
	// proof is why it is known to have committed, or empty.
	proof string
}

// txnWrite is one record, which has a value of its own.
type txnWrite struct {
	*transaction
	topic string
	// offset is -1 until the write is acknowledged, as all are before a commit.
	offset int64
}

// txnLedger is all that clients were told of transactions.
type txnLedger struct {
	journal *journal

	mu           sync.Mutex
	transactions []*transaction
	writes       map[string]*txnWrite // by value
	holders      map[string]txn.Producer
	passes       []*pass
	// lastKey is that of the last record for the compacted topic that was meant to stay.
	lastKey   string
	anomalies []string
}

func newTxnLedger(j *journal) *txnLedger {
	return &txnLedger{journal: j, writes: map[string]*txnWrite{}, holders: map[string]txn.Producer{}}
}

func (l *txnLedger) anomalyf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flagf(format, args...)
}

// flagf needs mu.
func (l *txnLedger) flagf(format string, args ...any) {
	const enough = 5
	if len(l.anomalies) < enough {
		l.anomalies = append(l.anomalies, fmt.Sprintf(format, args...))
		l.journal.notef("ANOMALY: "+format, args...)
	}
}

func (l *txnLedger) begin(id string, doomed bool) *transaction {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := &transaction{number: int64(len(l.transactions)), id: id, doomed: doomed}
	l.transactions = append(l.transactions, t)
	return t
}

// beginWrite gives a doomed record the key of another, which compaction must not take it to replace.
func (l *txnLedger) beginWrite(t *transaction, name string) (key, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	value = fmt.Sprintf("%d.%d", t.number, len(l.writes))
	l.writes[value] = &txnWrite{transaction: t, topic: name, offset: -1}
	if t.doomed {
		return l.lastKey, value
	}
	if name == compactedTopic {
		l.lastKey = value
	}
	return value, value
}

func (l *txnLedger) sawAck(value string, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w := l.writes[value]; w.offset < 0 {
		w.offset = offset
	}
}

func (l *txnLedger) beginOffset(t *transaction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.hasOffset = true
}

func (l *txnLedger) sawInit(id string, holder txn.Producer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holders[id] = holder
}

func (l *txnLedger) beginCommit(t *transaction, by txn.Producer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.mayCommit = by.Epoch >= l.holders[t.id].Epoch; !t.mayCommit {
		l.journal.took(zombieCommit)
	}
}

func (l *txnLedger) sawCommit(t *transaction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.journal.took(ackedCommit)
	l.prove(t, "its commit was acknowledged")
}

// prove needs mu.
func (l *txnLedger) prove(t *transaction, proof string) {
	if !t.mayCommit {
		l.flagf("aborted read or zombie commit: no holder of %s has asked to commit transaction %d, and %s", t.id, t.number, proof)
	} else if t.proof == "" {
		t.proof = proof
	}
}

// offsetFloor returns the offset of an id's last transaction that is known to have committed one, or -1.
func (l *txnLedger) offsetFloor(id string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := len(l.transactions) - 1; i >= 0; i-- {
		if t := l.transactions[i]; t.id == id && t.hasOffset && t.proof != "" {
			return t.number
		}
	}
	return -1
}

// sawOffset takes the floor from before the read.
func (l *txnLedger) sawOffset(id string, offset, floor int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset < floor {
		l.flagf("torn: the stable offset of %s is %d, after transaction %d committed its own (%s)", id, offset, floor, l.transactions[floor].proof)
	} else if offset >= 0 {
		l.prove(l.transactions[offset], "its offset was read")
	}
}

// pass is one reading of a topic at one node, with no jump in it.
type pass struct {
	topic    string
	node     int32
	from, to int64
	// last is set if it is taken to have reached the end for good.
	last bool
	seen map[string]bool
}

func (l *txnLedger) beginPass(name string, node int32, from int64) *pass {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from > 0 && name != trimmedTopic {
		l.flagf("lost: %s starts at %d on node %d", name, from, node)
	}
	p := &pass{topic: name, node: node, from: from, to: from, seen: map[string]bool{}}
	l.passes = append(l.passes, p)
	return p
}

func (l *txnLedger) sawRecord(p *pass, r record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.writes[r.value]
	p.seen[r.value] = true
	l.prove(w.transaction, fmt.Sprintf("node %d showed %s at offset %d of %s", p.node, r.value, r.offset, p.topic))
	if w.mayCommit && (w.topic != p.topic || w.offset != r.offset) {
		l.flagf("duplicate or moved: %s was acknowledged at %d of %s, and node %d has it at %d of %s", r.value, w.offset, w.topic, p.node, r.offset, p.topic)
	}
}

// judge wants every record of a committed transaction in every pass that went by its offset.
func (l *txnLedger) judge() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for value, w := range l.writes {
		for _, p := range l.passes {
			if w.proof != "" && p.topic == w.topic && w.offset >= p.from && (w.offset < p.to || p.last) && !p.seen[value] {
				l.flagf("torn: node %d left out %s at offset %d of %s, though of transaction %d %s", p.node, value, w.offset, w.topic, w.number, w.proof)
			}
		}
	}
	return l.anomalies
}

// committed is final only once all has been read.
func (l *txnLedger) committed(t *transaction) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return t.proof != ""
}
