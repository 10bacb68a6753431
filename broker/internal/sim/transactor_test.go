package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// txnTimeout is short, so that faults outlast transactions.
const txnTimeout = 2500 * ms

// transactor is the processes that hold one transactional id, one after another.
type transactor struct {
	txnProducer
	pace time.Duration
	// unruly lets it misbehave until it ends.
	unruly context.Context
	// stragglers are its zombies and delayed requests.
	stragglers *sync.WaitGroup
}

func (x *transactor) slips(oneIn int) bool { return x.unruly.Err() == nil && x.random.IntN(oneIn) == 0 }

// run ends once it is calm and has committed, and leaves a transaction open for the coordinator to clear up.
func (x *transactor) run(ctx context.Context) {
	for ready := false; peer.Pause(ctx, backOff+time.Duration(x.random.Int64N(int64(2*x.pace)))); {
		if !ready {
			if ready = x.init() == nil; !ready {
				continue
			}
		}
		calm := x.unruly.Err() != nil
		ready = x.transact()
		if calm && ready && x.fill(x.ledger.begin(x.id, false), dataTopics, true) == nil {
			return
		}
	}
}

// transact reports whether the next transaction can follow without an InitProducerId.
func (x *transactor) transact() (ready bool) {
	aborts := x.slips(4)
	t := x.ledger.begin(x.id, aborts)
	var topics []string
	for range 1 + x.random.IntN(4) {
		topics = append(topics, pick(x.random, dataTopics...))
	}
	if x.fill(t, topics, x.random.IntN(3) > 0) != nil {
		// In the first protocol only a new epoch keeps a write in doubt out of the next transaction.
		return x.second && x.end(t, false) == nil
	}
	switch {
	case !aborts && x.slips(10):
		x.leaveZombie(t)
		return false
	case x.slips(30):
		x.self = txn.Nobody // it crashes
		time.Sleep(anyDuration(x.random))
		return false
	case !aborts && x.slips(30):
		time.Sleep(txnTimeout + anyDuration(x.random)/4)
		err := x.end(t, true)
		if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidTxnState) {
			x.took(timedOutCommit)
		}
		return err == nil
	case aborts && x.slips(2):
		return x.abortAheadOfWrite(t)
	}
	if x.end(t, !aborts) != nil {
		return false
	}
	_ = x.readOffset() // the ledger judges it
	return true
}

// leaveZombie has the process stall, and then go on while another takes its place.
func (x *transactor) leaveZombie(t *transaction) {
	zombie, stall, writes := x.txnProducer, pick(x.random, anyDuration(x.random)/4, 3*x.pace), x.random.IntN(2) == 0
	zombie.random, zombie.echo, zombie.withinNext = rand.New(rand.NewPCG(x.random.Uint64(), 0)), nil, nil
	x.self, x.sequences = txn.Nobody, nil
	x.stragglers.Go(func() {
		time.Sleep(stall)
		if !writes || zombie.fill(t, []string{pick(zombie.random, dataTopics...)}, true) == nil {
			_ = zombie.end(t, true) // the ledger judges it
		}
	})
}

// abortAheadOfWrite has a write reach its partition after the abort, where it could open a transaction that nothing ends.
func (x *transactor) abortAheadOfWrite(t *transaction) (ready bool) {
	name := pick(x.random, dataTopics...)
	if x.enroll(name) != nil {
		return false
	}
	late := x.writeOf(t, name)
	ready = x.end(t, false) == nil && x.second
	time.Sleep(pick(x.random, 0, ms, 3*ms, 50*ms))
	if err := late(); errors.Is(err, kerr.InvalidTxnState) || errors.Is(err, kerr.InvalidProducerEpoch) {
		x.took(lateWrite)
	}
	return ready
}

// delayCopy sends some requests once more, when later transactions are under way. Only the second protocol withstands that.
func (x *transactor) delayCopy(send func() error) {
	if !x.slips(3) {
		return
	}
	delay := time.Duration(x.random.Int64N(int64(3 * x.pace)))
	if x.random.IntN(2) == 0 {
		x.withinNext = append(x.withinNext, send)
		return
	}
	x.stragglers.Go(func() {
		time.Sleep(delay)
		_ = send() // whatever the answer, it must change no outcome
	})
}
