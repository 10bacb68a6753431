package semantics

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// patience is how long anything that should happen is waited for.
	patience = time.Minute
	// quiet is how long something that should not happen is given to.
	quiet       = 2 * time.Second
	lookEvery   = 10 * time.Millisecond
	markerEvery = 250 * time.Millisecond
	ackWait     = 3 * time.Second

	idBytes     = 8
	largestSize = 4 << 10
)

var errNoAnswer = fmt.Errorf("waited %v in vain", patience)

// rig is one destination, and a producer to it. Messages are numbered from 1.
type rig struct {
	*lab
	driver     client.Driver
	spec       client.Spec
	deployment client.Deployment
	producer   client.Producer
	last       uint64

	mu sync.Mutex
	// sends is indexed by token.
	sends []send
}

type send struct {
	id      uint64
	outcome history.Outcome
	err     error
}

// specFor has one partition, so that a later message is evidence about earlier ones.
func specFor(pattern client.Pattern) client.Spec {
	name := "brokerlab-" + strings.ToLower(rand.Text()[:10])
	spec := client.Existing(name)
	spec.Existing, spec.Pattern, spec.Partitions, spec.MaxMessageBytes = false, pattern, 1, largestSize
	spec.Idempotence = false
	if pattern != client.PatternLog {
		spec.Subscriptions = []string{name + "-a"}
	}
	if pattern == client.PatternQueue {
		spec.Queue.AckWait = ackWait
	}
	return spec
}

// rig provisions on the shared instance. What is a phrase for what the spec asks.
func (l *lab) rig(what string, spec client.Spec) (*rig, error) {
	return l.rigOn(l.target.Open, what, spec)
}

func (l *lab) rigOn(open func(context.Context) (client.Driver, error), what string, spec client.Spec) (*rig, error) {
	driver, err := open(l.ctx)
	if err != nil {
		// This must not pass for a refusal of the spec.
		return nil, errors.New(err.Error())
	}
	l.later(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), 10*time.Second)
		defer cancel()
		if err := driver.Teardown(ctx); err != nil {
			l.log("%s could not be deleted: %v.", spec.Destinations[0], err)
		}
		driver.Close()
	})
	r := &rig{lab: l, driver: driver, spec: spec}
	if r.deployment, err = driver.Provision(l.ctx, spec); errors.Is(err, errors.ErrUnsupported) {
		l.log("Asked for %s, and was refused: %s.", what, strings.TrimPrefix(err.Error(), errors.ErrUnsupported.Error()+": "))
	}
	if err != nil {
		return nil, err
	}
	l.log("Made %s.", what)
	if r.producer, err = driver.Producer(l.ctx, r.complete); err != nil {
		return nil, err
	}
	l.later(r.producer.Close)
	return r, nil
}

// offered says who does the work: the system, unless the driver does one of these.
func (r *rig) offered(note string, features ...client.Feature) answer {
	for _, f := range features {
		if slices.Contains(r.deployment.ByClient, f) {
			r.log("The system has no %s of its own, so the driver provides that.", strings.ReplaceAll(string(f), "-", " "))
			return answer{result.ByClient, note}
		}
	}
	return answer{result.Native, note}
}

func (r *rig) complete(token uint32, _ history.Position, outcome history.Outcome, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sends[token].outcome, r.sends[token].err = outcome, err
}

// messages makes the next n, each of this size.
func (r *rig) messages(n, size int) []client.Message {
	made := make([]client.Message, n)
	for i := range made {
		r.last++
		made[i] = client.Message{ID: r.last, Value: make([]byte, size)}
		binary.BigEndian.PutUint64(made[i].Value, r.last)
	}
	return made
}

// post sends without waiting.
func (r *rig) post(to client.Producer, messages []client.Message) (ids []uint64) {
	for _, m := range messages {
		r.mu.Lock()
		r.sends = append(r.sends, send{id: m.ID})
		token := len(r.sends) - 1
		r.mu.Unlock()
		to.Send(uint32(token), m)
		ids = append(ids, m.ID)
	}
	return ids
}

func (r *rig) postNew(n int) []uint64 { return r.post(r.producer, r.messages(n, idBytes)) }

// ended returns the sends with this outcome. Zero stands for those under way.
func (r *rig) ended(outcome history.Outcome) (ids []uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sends {
		if s.outcome == outcome {
			ids = append(ids, s.id)
		}
	}
	return ids
}

func (r *rig) idle() bool { return len(r.ended(0)) == 0 }

// flush waits until every send so far is acknowledged.
func (r *rig) flush() error {
	if !r.within(patience, r.idle) {
		return fmt.Errorf("sending: %w", errNoAnswer)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sends {
		if s.outcome != history.OK {
			return fmt.Errorf("a send ended as %v: %s", s.outcome, fmt.Sprint(s.err))
		}
	}
	return nil
}

// store sends n messages, and waits until they are acknowledged.
func (r *rig) store(n int) ([]uint64, error) {
	ids := r.postNew(n)
	err := r.flush()
	if err == nil {
		r.log("Sent %d messages, and all were acknowledged.", n)
	}
	return ids, err
}

// within reports whether holds comes true in that time.
func (l *lab) within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(lookEvery) {
		if l.ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// catchUp sends markers until the reader has one. What it lacks then, of all that was
// acknowledged before, was passed over.
func (r *rig) catchUp(readers ...*reader) error {
	first := r.last + 1
	marked := func() bool {
		return !slices.ContainsFunc(readers, func(c *reader) bool {
			return !slices.ContainsFunc(c.ids(), func(id uint64) bool { return id >= first })
		})
	}
	for deadline := time.Now().Add(patience); r.ctx.Err() == nil && time.Now().Before(deadline); {
		if r.postNew(1); r.within(markerEvery, marked) {
			return nil
		}
	}
	return fmt.Errorf("no new message reached a consumer: %w%s", errNoAnswer, readers[0].trouble())
}

// expect waits for missing to be zero. If it never is, although newer messages get
// through to the reader, the promise is broken; the complaint has a %d for the count.
func (r *rig) expect(c *reader, complaint string, missing func() int) error {
	if r.within(patience, func() bool { return missing() == 0 }) {
		return nil
	}
	if err := r.catchUp(c); err != nil || missing() == 0 {
		return err
	}
	return breach{fmt.Errorf(complaint+", in %v, while newer messages arrived", missing(), patience)}
}

// receives waits until the reader has them all.
func (r *rig) receives(c *reader, ids []uint64) error {
	return r.expect(c, "%d messages did not arrive", func() int { return len(without(ids, c.ids())) })
}

func without(ids, others []uint64) []uint64 {
	counts := tally(others)
	return slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool { return counts[id] > 0 })
}

func among(ids, others []uint64) []uint64 { return without(ids, without(ids, others)) }

func tally(ids []uint64) map[uint64]int {
	counts := map[uint64]int{}
	for _, id := range ids {
		counts[id]++
	}
	return counts
}
