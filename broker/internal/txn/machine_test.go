package txn

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

const first, second = false, true

func TestMarkersAreAskedForOnlyOnceTheDecisionIsCommitted(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, c))
	r.ok(r.add(p, a))
	r.step(func(step *coordinator.Step) {
		r.machine.End(step, End{TransactionalID: name, Producer: p, Commit: true}, func(Grant) {})
		r.want(len(r.marking), 0)
	})
	r.want(r.marked(), Decision{TransactionalID: name, Producer: p, Commit: true, Partitions: []Partition{a, c}})
}

func TestVerificationFindsOnlyThePartitionsOfAnOpenTransaction(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.refused(r.enroll(p, false, a), kerr.InvalidTxnState)
	r.ok(r.add(p, a))
	r.failOver()
	r.ok(r.enroll(p, false, a))
	r.refused(r.enroll(p, false, b), kerr.InvalidTxnState)
	r.ok(r.end(p, abort, first))
	r.refused(r.enroll(p, false, a), kerr.InvalidTxnState)
}

func TestACoordinatorKnownToBeReplacedVouchesForNothing(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, a))
	r.refused(r.ask(func(step *coordinator.Step, reply func(Grant)) {
		req := Enrollment{TransactionalID: name, ProducerID: p.ID, Partitions: []Partition{a}, latestEpoch: 1}
		r.machine.Enroll(step, req, func(errs []error) { reply(Grant{Err: errs[0]}) })
	}), kerr.NotCoordinator)
}

func TestTheNextTransactionWaitsForTheMarkersButNotForEver(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, a))
	p = r.ok(r.end(p, commit, second))
	impatient := r.add(p, c)
	r.pass(maxHold - time.Millisecond)
	held := r.add(p, b)
	r.pass(time.Millisecond)
	r.refused(impatient, kerr.ConcurrentTransactions)
	for range maxHeld - 1 {
		r.refused(r.add(p, b), errUnanswered)
	}
	r.refused(r.add(p, b), kerr.ConcurrentTransactions)
	r.refused(held, errUnanswered)
	r.marked()
	r.ok(held)
	state, _ := r.machine.Describe(name)
	r.want(state.Partitions, []Partition{b})
}

func TestASuccessorAbortsAndFences(t *testing.T) {
	r := newRig(t)
	zombie := r.ok(r.init(Nobody))
	r.ok(r.add(zombie, a))
	successor := r.init(Nobody)
	r.refused(successor, errUnanswered)
	r.refused(r.init(zombie), kerr.ProducerFenced)
	r.want(r.marked(), Decision{TransactionalID: name, Producer: Producer{zombie.ID, 1}, Raised: true, Partitions: []Partition{a}})
	r.want(r.ok(successor), Producer{zombie.ID, 2})
	for _, grant := range []*Grant{r.init(zombie), r.add(zombie, a), r.end(zombie, abort, first), r.end(zombie, abort, second)} {
		r.refused(grant, kerr.ProducerFenced)
	}
}

func TestRetriesAreRecognisedByTheNextCoordinator(t *testing.T) {
	r := newRig(t)
	before := r.ok(r.init(Nobody))
	p := r.ok(r.init(before))
	r.failOver()
	r.want(r.ok(r.init(before)), p)
	r.ok(r.add(p, a))
	r.refused(r.init(before), kerr.ProducerFenced)
	next := r.ok(r.end(p, commit, second))
	r.failOver()
	r.want(r.ok(r.end(p, commit, second)), next)
	r.refused(r.end(p, abort, second), kerr.InvalidTxnState)
	r.marked()
	r.ok(r.add(next, a))
	r.refused(r.end(p, commit, second), kerr.ProducerFenced)
}

func TestATimeoutRunsFromTheFirstPartitionAndAcrossFailovers(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, a))
	r.pass(timeout / 2)
	r.failOver()
	r.ok(r.add(p, b))
	r.pass(timeout/2 - time.Millisecond)
	r.want(len(r.marking), 0)
	r.pass(time.Millisecond)
	r.want(r.marked().Commit, false)
	r.refused(r.end(p, commit, first), kerr.ProducerFenced)
	r.want(r.ok(r.init(p)), Producer{p.ID, 1})
}

func TestAStartFromAClockThatIsAheadDoesNotPutOffTheTimeout(t *testing.T) {
	r := newRig(t)
	r.ok(r.add(r.ok(r.init(Nobody)), a))
	r.now = r.now.Add(-24 * time.Hour)
	r.failOver()
	r.pass(timeout)
	r.want(r.marked().Commit, false)
}

func TestAnIdleIDExpiresAndOneWithMarkersToWriteDoesNot(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, a))
	r.ok(r.end(p, commit, first))
	r.pass(2 * expiry)
	r.marked()
	r.pass(expiry - time.Millisecond)
	r.ok(r.end(p, commit, first))
	r.pass(time.Millisecond)
	r.refused(r.add(p, a), kerr.InvalidProducerIDMapping)
	r.want(len(r.machine.byID)+len(r.machine.agenda), 0)
}

func TestTheLastEpochLeadsToANewProducerID(t *testing.T) {
	ways := map[string]func(*rig, Producer) *Grant{
		"by a commit": func(r *rig, p Producer) *Grant {
			r.ok(r.add(p, a))
			next := r.ok(r.end(p, commit, second))
			r.failOver()
			r.want(r.marked().Producer, Producer{p.ID, lastEpoch + 1})
			r.want(r.ok(r.end(p, commit, second)), next)
			return &Grant{Producer: next}
		},
		"by a renewal": func(r *rig, p Producer) *Grant {
			next := r.ok(r.init(p))
			r.want(r.ok(r.init(p)), next)
			return &Grant{Producer: next}
		},
		"by a timeout": func(r *rig, p Producer) *Grant {
			r.ok(r.add(p, a))
			r.pass(timeout)
			r.refused(r.add(r.marked().Producer, a), kerr.ProducerFenced)
			r.refused(r.end(p, abort, second), kerr.ProducerFenced)
			return r.init(p)
		},
	}
	for way, exhaust := range ways {
		t.Run(way, func(t *testing.T) {
			r := newRig(t)
			p := r.startAt(lastEpoch)
			next := r.ok(exhaust(r, p))
			if next.ID == p.ID || next.Epoch != 0 {
				t.Fatalf("%v was followed by %v", p, next)
			}
			r.refused(r.add(p, a), kerr.ProducerFenced)
			r.ok(r.add(next, a))
		})
	}
}

func TestRecordsAreInKafkasFormat(t *testing.T) {
	r := newRig(t)
	p := r.ok(r.init(Nobody))
	r.ok(r.add(p, b))
	r.ok(r.end(p, commit, second))
	value := kmsg.NewTxnMetadataValue()
	r.want(value.ReadFrom(r.log["\x00\x00\x00\x06orders"]), nil)
	r.want([]any{value.ProducerID, value.ProducerEpoch, value.State.String()}, []any{p.ID, int16(1), "PrepareCommit"})
	r.want(value.Topics, []kmsg.TxnMetadataValueTopic{{Topic: "t", Partitions: []int32{1}}})
}

func TestCallsSurviveEncodingAndTruncatedOnesAreRefused(t *testing.T) {
	r := newRig(t)
	enrollment := &Enrollment{TransactionalID: name, ProducerID: 7, ProducerEpoch: 3, Partitions: []Partition{a, c}, Add: true, latestEpoch: 6}
	m := &marking{raised: true, targets: []target{{b, [16]byte{9}, 4}}}
	m.from.Topic[0], m.from.Index = 8, 2
	m.marker.ProducerID, m.marker.ProducerEpoch, m.marker.CoordinatorEpoch = 7, 3, 5
	for request, want := range map[string][]any{
		string(enrollment.encode()): {enrollment, (*marking)(nil), nil},
		string(m.encode()):          {(*Enrollment)(nil), m, nil},
	} {
		gotEnrollment, gotMarking, err := decodeCall([]byte(request))
		r.want([]any{gotEnrollment, gotMarking, err}, want)
		_, _, err = decodeCall([]byte(request[:len(request)-1]))
		r.want(err, errMalformed)
	}
}
