package txn

import (
	"errors"
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

const (
	name    = "orders"
	timeout = time.Minute
	expiry  = time.Hour

	commit, abort = true, false
)

var a, b, c = Partition{"t", 0}, Partition{"t", 1}, Partition{"u", 0}

// fate is how far a step gets before its coordinator dies.
type fate int

const (
	survives fate = iota
	diesUnwritten
	diesWritten
)

// rig stands in for the runtime, and checks after every step that the log says all that the machine knows.
type rig struct {
	t       *testing.T
	machine *Machine
	now     time.Time
	log     map[string][]byte // compacted
	// marking has the decisions whose markers are to be written.
	marking []Decision
	next    fate
	lastID  int64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.UnixMilli(1e12), log: map[string][]byte{}}
	r.failOver()
	return r
}

func (r *rig) replay() *Machine {
	limits := Limits{MaxTimeoutMillis: timeout.Milliseconds(), IDExpiryMillis: expiry.Milliseconds()}
	m := NewMachine(limits, 0, func(d Decision) { r.marking = append(r.marking, d) })
	for key, value := range r.log {
		if err := m.Apply(coordinator.Entry{Records: []coordinator.Record{{Key: []byte(key), Value: value}}}); err != nil {
			r.t.Fatal(err)
		}
	}
	return m
}

func (r *rig) failOver() {
	r.machine, r.marking = r.replay(), nil
	r.step(r.machine.Loaded)
}

func (r *rig) step(operation func(*coordinator.Step)) {
	r.t.Helper()
	step, fate := &coordinator.Step{Now: r.now, WallMillis: r.now.UnixMilli()}, r.next
	r.next = survives
	operation(step)
	if fate != diesUnwritten {
		for _, record := range step.Records {
			r.log[string(record.Key)] = record.Value
		}
		if live, stored := maps.Collect(r.machine.All()), maps.Collect(r.replay().All()); !reflect.DeepEqual(live, stored) {
			r.t.Fatalf("the machine has\n%+v\nand its log\n%+v", live, stored)
		}
	}
	if fate != survives {
		r.failOver()
		return
	}
	for _, effect := range step.Effects {
		effect()
	}
}

// pass lets time go by.
func (r *rig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	for due := r.machine.Deadline(); !due.IsZero() && !due.After(r.now); due = r.machine.Deadline() {
		r.step(r.machine.Tick)
	}
}

// marked reports the first decision's markers as written.
func (r *rig) marked() Decision {
	r.t.Helper()
	if len(r.marking) == 0 {
		r.t.Fatal("no markers were asked for")
	}
	d := r.marking[0]
	r.marking = r.marking[1:]
	r.step(func(step *coordinator.Step) { r.machine.Marked(step, d.TransactionalID) })
	return d
}

var errUnanswered = errors.New("no reply")

// ask returns where the reply is put, whenever it comes. One that its coordinator does not outlive is lost.
func (r *rig) ask(operation func(*coordinator.Step, func(Grant))) *Grant {
	grant, asked := &Grant{Nobody, errUnanswered}, r.machine
	var replies int
	r.step(func(step *coordinator.Step) {
		operation(step, func(given Grant) {
			if replies++; replies > 1 {
				r.t.Error("a request got a second reply")
			}
			*grant = given
		})
	})
	if r.machine != asked {
		*grant = Grant{Nobody, errUnanswered}
	}
	return grant
}

func (r *rig) init(was Producer) *Grant {
	r.lastID++
	req := Init{TransactionalID: name, TimeoutMillis: int32(timeout.Milliseconds()), Producer: was, SpareID: r.lastID}
	return r.ask(func(step *coordinator.Step, reply func(Grant)) { r.machine.Init(step, req, reply) })
}

func (r *rig) enroll(p Producer, add bool, to Partition) *Grant {
	req := Enrollment{TransactionalID: name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Partitions: []Partition{to}, Add: add}
	return r.ask(func(step *coordinator.Step, reply func(Grant)) {
		r.machine.Enroll(step, req, func(errs []error) { reply(Grant{p, errs[0]}) })
	})
}

func (r *rig) add(p Producer, to Partition) *Grant { return r.enroll(p, true, to) }

func (r *rig) end(p Producer, commit, raise bool) *Grant {
	r.lastID++
	req := End{TransactionalID: name, Producer: p, Commit: commit, Raise: raise, SpareID: r.lastID}
	return r.ask(func(step *coordinator.Step, reply func(Grant)) { r.machine.End(step, req, reply) })
}

// startAt puts an idle producer in the log.
func (r *rig) startAt(epoch int16) Producer {
	state := State{
		Producer: Producer{0, epoch}, TimeoutMillis: int32(timeout.Milliseconds()), UpdatedMillis: r.now.UnixMilli(), former: Nobody, nextID: -1,
	}
	r.log[string(encodeKey(name))] = state.encode()
	r.failOver()
	return state.Producer
}

func (r *rig) ok(grant *Grant) Producer {
	r.t.Helper()
	r.refused(grant, nil)
	return grant.Producer
}

func (r *rig) refused(grant *Grant, want error) {
	r.t.Helper()
	if !errors.Is(grant.Err, want) {
		r.t.Fatalf("got %v, want %v", grant.Err, want)
	}
}

func (r *rig) want(got, want any) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Fatalf("got %+v, want %+v", got, want)
	}
}
