package transactions

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// shortTimeout is one that a busy machine does not reach between adding a partition and writing to it.
const shortTimeout = 5 * time.Second

var fencingCases = check.InArea("transactions",
	check.Case{
		Name: "a transaction that outlasts its timeout is aborted and cannot be committed",
		Why:  "A producer that died would otherwise block read_committed consumers for ever, and one that stalled must learn that its records are gone.",
		Run: func(c *check.C) {
			p, stalled := timedOut(c)
			stalled.wantFenced(kmsg.EndTxn, stalled.tryEnd(commit))
			c.Code(stalled.tryWrite(p, "late"), kerr.InvalidProducerEpoch)
			wantCommitted(c, p)
		},
	},
	check.Case{
		Name: "a producer whose transaction timed out can renew its epoch and go on",
		Why:  "No other process has taken its id, so one long pause need not end the application.",
		Run: func(c *check.C) {
			p, stalled := timedOut(c)
			stalled.timeout = patience
			stalled.register().transact(commit, p, "after")
			wantCommitted(c, p, "after")
		},
	},
	check.Case{
		Name: "a transactional id keeps its producer id and gets a higher epoch at each start",
		Why:  "Partitions tell a restarted application from its zombie by that epoch.",
		Run: func(c *check.C) {
			first := newProducer(c)
			check.Equal(c, "the first epoch", first.epoch, 0)
			wantNewer(c, first.successor(), first)
			other := newProducer(c)
			check.That(c, "the producer id of another transactional id", other.id, other.id != first.id, "a different one")
		},
	},
	check.Case{
		Name: "an empty transactional id is refused",
		Why:  "Applications that left the setting blank would otherwise fence each other.",
		Run: func(c *check.C) {
			p := unregistered(c)
			p.name, p.coordinator = "", kit.FindCoordinator(c, kit.TransactionKey, "")
			c.Code(p.tryRegister(), kerr.InvalidRequest)
		},
	},
	check.Case{
		Name: "a transaction timeout of zero or above the broker's maximum is refused",
		Why:  "The maximum bounds how long one dead producer can stall every read_committed consumer.",
		Run: func(c *check.C) {
			p := unregistered(c)
			for _, p.timeout = range []time.Duration{math.MaxInt32 * time.Millisecond, 0} {
				c.Step("with %v", p.timeout)
				c.Code(p.tryRegister(), kerr.InvalidTransactionTimeout)
			}
		},
	},
	check.Case{
		Name: "a broker that is not the transaction coordinator turns a producer away",
		Why:  "Two coordinators for one id could each let a different process commit.",
		Run: func(c *check.C) {
			c.NeedBrokers(2)
			to, p := kit.NewPartition(c), newProducer(c)
			other := c.Conn(slices.DeleteFunc(c.Brokers(), func(id int32) bool { return id == p.coordinator })[0])
			c.Code(check.Do(other, &kmsg.InitProducerIDRequest{
				TransactionalID: &p.name, TransactionTimeoutMillis: kit.TimeoutMillis, ProducerID: -1, ProducerEpoch: -1,
			}).ErrorCode, kerr.NotCoordinator)
			c.Code(check.Do(other, p.addRequest(to.Topic.Name, to.Index), check.UpTo(3)).Topics[0].Partitions[0].ErrorCode, kerr.NotCoordinator)
			c.Code(check.Do(other, &kmsg.EndTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch}).ErrorCode, kerr.NotCoordinator)
		},
	},
	check.Case{
		Name: "a new holder of a transactional id aborts the transaction that the last one left open",
		Why:  "An application that restarts does the work again, so the half that was written must not count.",
		Run: func(c *check.C) {
			p, crashed := kit.NewPartition(c), newProducer(c)
			crashed.write(p, "half done")
			crashed.successor().transact(commit, p, "done again")
			wantCommitted(c, p, "done again")
		},
	},
	check.Case{
		Name: "a new holder of a transactional id leaves a commit that was acknowledged in force",
		Why:  "An application may crash just after its commit returns, before the markers are written.",
		Run: func(c *check.C) {
			p, crashed := kit.NewPartition(c), newProducer(c)
			crashed.transact(commit, p, "acknowledged")
			crashed.successor()
			wantCommitted(c, p, "acknowledged")
		},
	},
	check.Case{
		Name: "a fenced producer can neither add to nor end its successor's transaction",
		Why:  "A zombie that wakes up would otherwise commit or abort work that is half done.",
		Run: func(c *check.C) {
			p, g, zombie := kit.NewPartition(c), groupkit.New(c), newProducer(c)
			current := zombie.successor()
			current.write(p, "current")
			zombie.wantFenced(kmsg.AddPartitionsToTxn, zombie.tryAdd(p))
			zombie.wantFenced(kmsg.AddOffsetsToTxn, zombie.tryAddGroup(g))
			zombie.wantFenced(kmsg.EndTxn, zombie.tryEnd(commit))
			zombie.wantFenced(kmsg.EndTxn, zombie.tryEnd(abort))
			current.end(commit)
			wantCommitted(c, p, "current")
		},
	},
	check.Case{
		Name: "a fenced producer's write is refused, even by a partition that has not seen the new epoch",
		Why:  "No coordinator would ever end a zombie's write, so it would block read_committed consumers for ever.",
		Run: func(c *check.C) {
			partitions, zombie := kit.NewTopic(c, 2, 1).Partitions, newProducer(c)
			zombie.write(partitions[0], "before")
			zombie.successor()
			for _, p := range partitions {
				c.Step("on partition %d", p.Index)
				c.Code(zombie.tryWrite(p, "after"), kerr.InvalidProducerEpoch)
				wantCommitted(c, p)
			}
		},
	},
	check.Case{
		Name: "a producer can raise its own epoch, and a retry of that request gets the same one",
		Why:  "Clients recover from a failed batch this way, and a lost reply must not fence them.",
		Run: func(c *check.C) {
			p := newProducer(c)
			before, retry := *p, *p
			wantNewer(c, p.register(), &before)
			check.Equal(c, "the epoch given to the retry", retry.register().epoch, p.epoch)
		},
	},
	check.Case{
		Name: "a fenced producer cannot win its id back by raising its epoch",
		Why:  "A zombie's automatic recovery would otherwise fence the process that replaced it.",
		Run: func(c *check.C) {
			zombie := newProducer(c)
			zombie.successor()
			if code := zombie.tryRegister(); c.Version(kmsg.InitProducerID) >= 4 {
				c.Code(code, kerr.ProducerFenced)
			} else {
				c.Code(code, kerr.InvalidProducerEpoch)
			}
		},
	},
	check.Case{
		Name: "a producer id that does not belong to the transactional id is refused",
		Why:  "INVALID_PRODUCER_ID_MAPPING is how a producer that was idle learns that its id has expired.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.id = newProducer(c).id
			c.Code(p.tryAdd(to), kerr.InvalidProducerIDMapping)
			c.Code(p.tryEnd(commit), kerr.InvalidProducerIDMapping)
			c.Step("for a transactional id that the coordinator does not know")
			unknown := unregistered(c)
			unknown.become(p.id, p.epoch)
			c.Code(unknown.tryAdd(to), kerr.InvalidProducerIDMapping)
		},
	},
)

func wantNewer(c *check.C, next, last *producer) {
	check.Equal(c, "the producer id", next.id, last.id)
	check.That(c, "the epoch", next.epoch, next.epoch > last.epoch, fmt.Sprintf("above %d", last.epoch))
}

// timedOut returns a producer whose one write the coordinator has aborted for taking too long.
func timedOut(c *check.C) (*kit.Partition, *producer) {
	const timerSlack = 500 * time.Millisecond
	c.NeedAtMost("transaction.abort.timed.out.transaction.cleanup.interval.ms", 10_000)
	p, stalled := kit.NewPartition(c), unregistered(c)
	stalled.timeout = shortTimeout
	stalled.register()
	began := time.Now()
	stalled.write(p, "stalled")
	awaitSettled(c, p)
	lasted := time.Since(began)
	check.That(c, "the time that the transaction stayed open", lasted, lasted >= shortTimeout-timerSlack, "no less than "+shortTimeout.String())
	return p, stalled
}
