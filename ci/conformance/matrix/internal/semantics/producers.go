package semantics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// storing are the patterns that keep a message until it is asked for, the natural one first.
func (l *lab) storing() []client.Pattern {
	if l.target.Natural == client.PatternQueue {
		return []client.Pattern{client.PatternQueue, client.PatternLog}
	}
	return []client.Pattern{client.PatternLog, client.PatternQueue}
}

// firstOffered provisions the first storing pattern that the system accepts with this change.
func (l *lab) firstOffered(open func(context.Context) (client.Driver, error), with string, change func(*client.Spec)) (r *rig, err error) {
	for _, pattern := range l.storing() {
		spec := specFor(pattern)
		change(&spec)
		if r, err = l.rigOn(open, nouns[pattern]+" with "+with, spec); !errors.Is(err, errors.ErrUnsupported) {
			break
		}
	}
	return r, err
}

func idempotent(s *client.Spec) { s.Idempotence = true }

// repeatByID tries every storing pattern, since a system may go by ids in only one. It
// returns the rig that does, or else the first that was offered.
func (l *lab) repeatByID() (first *rig, deduplicates bool, _ error) {
	for _, pattern := range l.storing() {
		spec := specFor(pattern)
		idempotent(&spec)
		r, err := l.rig(nouns[pattern]+" with deduplication", spec)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		copies, err := r.copiesAfter(func(m []client.Message) error {
			r.post(r.producer, m)
			err := r.flush()
			r.post(r.producer, m)
			return errors.Join(err, r.flush())
		})
		if err != nil {
			return nil, false, err
		}
		if r.log("The application sent a message twice with one id. Copies delivered: %d.", copies); copies == 1 {
			return r, true, nil
		}
		first = cmp.Or(first, r)
	}
	if first == nil {
		return nil, false, errors.ErrUnsupported
	}
	return first, false, nil
}

func deduplication(l *lab) (answer, error) {
	r, byID, err := l.repeatByID()
	switch {
	case err != nil:
		return answer{}, err
	case byID && r.spec.Pattern != l.storing()[0]:
		return answer{result.Native, "by message id, in " + nouns[r.spec.Pattern]}, nil
	case byID:
		return answer{result.Native, "by message id"}, nil
	}
	if promise := r.deployment.Promise.NoDuplicates; promise.Waived || slices.Contains(promise.Unless, history.Resend) {
		r.log("Nor is it promised that the client's own resend is stored once.")
		return answer{support: result.NotOffered}, nil
	}

	instance, err := l.launch("", chaos.DropReply)
	if err != nil {
		return answer{}, err
	}
	if r, err = l.firstOffered(instance.Open, "deduplication", idempotent); err != nil {
		return answer{}, err
	}
	copies, err := r.copiesAfter(func(m []client.Message) error { return r.dropReply(instance.Cluster, m) })
	if err != nil {
		return answer{}, err
	}
	r.log("The reply to a send was dropped, so the client sent it again. Copies delivered: %d.", copies)
	if copies != 1 {
		return answer{}, broken("a message that the client sent again was delivered %d times", copies)
	}
	return answer{result.Native, "the client's resends only"}, nil
}

func (r *rig) copiesAfter(send func([]client.Message) error) (int, error) {
	c, err := r.reader(always(acknowledge))
	if err != nil {
		return 0, err
	}
	m := r.messages(1, idBytes)
	if err := send(m); err != nil {
		return 0, err
	}
	err = r.catchUp(c)
	return tally(c.ids())[m[0].ID], err
}

func (r *rig) dropReply(cluster chaos.Cluster, m []client.Message) error {
	interceptor, can := cluster.(chaos.Interceptor)
	if !can {
		return fmt.Errorf("%w: no reply can be dropped", ErrUntestable)
	}
	heal, err := interceptor.Intercept(r.ctx, chaos.Interception{Action: chaos.DropReply, Nodes: cluster.Nodes(), Request: "Produce", Count: 1})
	if err != nil {
		return err
	}
	r.post(r.producer, m)
	sent := r.flush()
	bite, err := heal(r.ctx)
	if err == nil && !bite.Confirmed {
		err = errors.New("no reply was dropped")
	}
	return errors.Join(sent, err)
}

// transact sends messages in one transaction, which it commits if decide returns true.
type transact func(messages []client.Message, decide func() bool) error

func transactions(l *lab) (answer, error) {
	r, inOne, err := l.transacting()
	if err != nil {
		return answer{}, err
	}
	c, err := r.reader(always(acknowledge))
	if err == nil {
		err = r.catchUp(c)
	}
	if err != nil {
		return answer{}, err
	}
	var ids [2][]uint64
	early := 0
	for i, commit := range []bool{false, true} {
		messages := r.messages(5, idBytes)
		for _, m := range messages {
			ids[i] = append(ids[i], m.ID)
		}
		err := inOne(messages, func() bool {
			r.within(quiet, func() bool { return len(among(ids[i], c.ids())) > 0 })
			early += len(among(ids[i], c.ids()))
			return commit
		})
		if err != nil {
			return answer{}, fmt.Errorf("in a transaction: %w", err)
		}
	}
	if err := errors.Join(r.receives(c, ids[1]), r.catchUp(c)); err != nil {
		return answer{}, err
	}
	if aborted := len(among(ids[0], c.ids())); early > 0 || aborted > 0 {
		return answer{}, broken("a consumer saw %d messages of an open transaction, and %d of one that was given up", early, aborted)
	}
	r.log("Two transactions of 5 messages each stayed open for %v, and none was seen. The first was given up, and never seen. The second was committed, and seen whole.", quiet)
	if r.spec.Bundles {
		return answer{result.Native, "sends only"}, nil
	}
	return answer{result.Native, "sends and offsets"}, nil
}

func (l *lab) transacting() (r *rig, inOne transact, err error) {
	r, err = l.firstOffered(l.target.Open, "transactions over sends and consumers' offsets", func(s *client.Spec) { s.Transactions, s.Idempotence = true, true })
	if errors.Is(err, errors.ErrUnsupported) {
		r, err = l.firstOffered(l.target.Open, "transactions over sends", func(s *client.Spec) { s.Bundles = true })
	}
	if err != nil {
		return nil, nil, err
	}
	if transactions, can := r.driver.(client.Transactions); can && r.spec.Transactions {
		t, err := transactions.Transactor(r.ctx, r.spec.Destinations[0], patience, r.complete)
		if err != nil {
			return nil, nil, err
		}
		r.later(t.Close)
		return r, r.through(t), nil
	}
	bundler, can := r.driver.(client.Bundler)
	if !can {
		r.log("The driver has no way to begin a transaction.")
		return nil, nil, errors.ErrUnsupported
	}
	return r, func(m []client.Message, decide func() bool) error { return bundler.Bundle(r.ctx, m, decide) }, nil
}

func (r *rig) through(t client.Transactor) transact {
	return func(messages []client.Message, decide func() bool) error {
		if err := t.Begin(); err != nil {
			return err
		}
		r.post(t, messages)
		if err := r.flush(); err != nil {
			return err
		}
		if !decide() {
			return t.Abort(r.ctx)
		}
		_, err := t.Commit(r.ctx)
		return err
	}
}

func backpressure(l *lab) (answer, error) {
	const limit, sends = 10, 200
	spec := specFor(client.PatternQueue)
	spec.Queue.MaxLength = limit
	r, err := l.rig(fmt.Sprintf("a queue of at most %d messages", limit), spec)
	if errors.Is(err, errors.ErrUnsupported) {
		return waitsForConsumer(l, sends)
	} else if err != nil {
		return answer{}, err
	}
	for range sends {
		if r.postNew(1); !r.within(patience, r.idle) {
			return answer{}, fmt.Errorf("sending: %w", errNoAnswer)
		}
	}
	accepted := r.ended(history.OK)
	r.log("With no consumer, %d messages were sent one by one. %d were acknowledged, and %d refused.", sends, len(accepted), len(r.ended(history.Rejected)))
	if len(accepted) == sends {
		return answer{}, broken("a queue of at most %d took %d messages", limit, sends)
	}
	c, err := r.reader(always(acknowledge))
	if err == nil {
		err = r.receives(c, accepted)
	}
	if err != nil {
		return answer{}, err
	}
	r.log("A consumer then got all that were acknowledged.")
	return r.offered("sends are refused", client.FeatureLengthLimit), nil
}

func waitsForConsumer(l *lab, sends int) (answer, error) {
	r, err := l.plain(client.PatternQueue)
	if err != nil {
		return answer{}, err
	}
	c, err := r.reader(always(hold))
	if err != nil {
		return answer{}, err
	}
	r.postNew(sends)
	if !r.within(patience, func() bool { return len(c.ids()) > 0 }) {
		return answer{}, fmt.Errorf("receiving: %w%s", errNoAnswer, c.trouble())
	}
	r.within(quiet, r.idle)
	accepted := len(r.ended(history.OK))
	r.log("With a consumer that finishes nothing, %d of %d sends were acknowledged.", accepted, sends)
	if accepted == 0 {
		return answer{result.Native, "sends wait"}, nil
	}
	return answer{support: result.NotOffered}, nil
}
