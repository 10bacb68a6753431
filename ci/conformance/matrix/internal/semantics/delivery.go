package semantics

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
)

var (
	patterns = []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub}
	nouns    = map[client.Pattern]string{client.PatternLog: "a log", client.PatternQueue: "a queue", client.PatternPubSub: "a channel for pub/sub"}
)

func (l *lab) plain(pattern client.Pattern) (*rig, error) {
	return l.rig(nouns[pattern], specFor(pattern))
}

func pointToPoint(l *lab) (answer, error) {
	spec := specFor(client.PatternQueue)
	spec.Queue.Prefetch, spec.Queue.AckWait = 4, 0
	// A queue that is built from partitions needs one for each worker.
	spec.Partitions, spec.Partitioner = 2, client.RoundRobin
	r, err := l.rig("a queue with two partitions", spec)
	if errors.Is(err, errors.ErrUnsupported) {
		spec.Partitions, spec.Partitioner = 1, client.Sticky
		r, err = l.rig("a queue", spec)
	}
	if err != nil {
		return answer{}, err
	}
	var workers [2]*reader
	for i := range workers {
		if workers[i], err = r.reader(always(acknowledge)); err != nil {
			return answer{}, err
		}
	}
	// A system may favour one worker while it keeps up, so the rounds are larger than its prefetch.
	const rounds, each = 200, 200
	for range rounds {
		settled := len(workers[0].ids()) > 0 && len(workers[1].ids()) > 0
		ids := r.postNew(each)
		if err := r.expect(workers[0], "%d messages reached no worker", func() int {
			return len(without(without(ids, workers[0].ids()), workers[1].ids()))
		}); err != nil {
			return answer{}, err
		}
		first, second := among(ids, workers[0].ids()), among(ids, workers[1].ids())
		if !settled || len(first) == 0 || len(second) == 0 {
			r.within(markerEvery, func() bool { return false })
			continue
		}
		if r.within(quiet, func() bool { return len(among(among(ids, workers[0].ids()), workers[1].ids())) > 0 }) {
			return answer{}, broken("both workers got the same message, with no fault and no change of workers")
		}
		r.log("Of %d messages, one worker got %d and the other %d, and none went to both.", each, len(first), len(second))
		return r.offered("", client.FeatureQueue), nil
	}
	return answer{}, errors.New("the two workers never shared the messages")
}

func pubSub(l *lab) (answer, error) {
	spec := specFor(client.PatternPubSub)
	spec.Subscriptions = append(spec.Subscriptions, spec.Destinations[0]+"-b")
	r, err := l.rig("a channel with two subscribers", spec)
	if err != nil {
		return answer{}, err
	}
	var subscribers [2]*reader
	for i := range subscribers {
		if subscribers[i], err = r.readerOf(r.subscription(i), always(acknowledge)); err != nil {
			return answer{}, err
		}
	}
	ids, err := r.store(100)
	for _, s := range subscribers {
		if err == nil {
			err = r.receives(s, ids)
		}
	}
	if err != nil {
		return answer{}, err
	}
	r.log("Each subscriber got all %d.", len(ids))
	return r.offered("", client.FeaturePubSub), nil
}

func lateSubscriber(l *lab) (answer, error) {
	for _, pattern := range []client.Pattern{client.PatternPubSub, client.PatternLog} {
		r, err := l.plain(pattern)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return answer{}, err
		}
		ids := r.postNew(20)
		if !r.within(patience, r.idle) {
			return answer{}, fmt.Errorf("sending: %w", errNoAnswer)
		}
		late, err := r.reader(always(acknowledge))
		if err == nil {
			err = r.catchUp(late)
		}
		if err != nil {
			return answer{}, err
		}
		got := len(among(ids, late.ids()))
		r.log("Sent %d messages. A subscriber that came afterwards got %d of them, and then a newer one.", len(ids), got)
		switch {
		case pattern == client.PatternLog && got == len(ids):
			return answer{result.Native, "from a log"}, nil
		case pattern == client.PatternLog:
			return answer{}, broken("a log was read from its start without %d of its messages", len(ids)-got)
		case got == len(ids):
			return r.offered("", client.FeaturePubSub), nil
		}
	}
	return answer{support: result.NotOffered}, nil
}

func order(l *lab) (answer, error) {
	var kept, lost []string
	for _, pattern := range patterns {
		r, err := l.plain(pattern)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return answer{}, err
		}
		overtaken, err := r.overtaken()
		promise := r.deployment.Promise.Order
		switch {
		case err != nil:
			return answer{}, err
		case promise.Waived:
			r.log("Order is not promised there.")
			lost = append(lost, string(pattern))
		case overtaken > 0:
			return answer{}, broken("%d messages came after a later one, with no fault", overtaken)
		default:
			kept = append(kept, string(pattern))
		}
	}
	switch {
	case len(kept) == 0:
		return answer{support: result.NotOffered}, nil
	case len(lost) > 0:
		return answer{result.Native, "only " + strings.Join(kept, ", ")}, nil
	}
	return answer{support: result.Native}, nil
}

// overtaken counts the messages that first arrive after a later one.
func (r *rig) overtaken() (count int, err error) {
	c, err := r.reader(always(acknowledge))
	if err != nil {
		return 0, err
	}
	messages := r.messages(500, idBytes)
	for i := range messages {
		messages[i].Key = []byte("k")
	}
	ids := r.post(r.producer, messages)
	if err := errors.Join(r.flush(), r.receives(c, ids)); err != nil {
		return 0, err
	}
	var newest uint64
	seen := map[uint64]bool{}
	for _, id := range c.ids() {
		if id < newest && !seen[id] {
			count++
		}
		newest, seen[id] = max(newest, id), true
	}
	r.log("Sent %d messages with one key, without waiting. %d arrived after a later one.", len(ids), count)
	return count, nil
}

func priority(l *lab) (answer, error) {
	const highest = 9
	spec := specFor(client.PatternQueue)
	spec.Queue.MaxPriority, spec.Queue.Prefetch = highest, 1
	r, err := l.rig("a queue with priorities", spec)
	if err != nil {
		return answer{}, err
	}
	messages := r.messages(20, idBytes)
	for i := range messages[10:] {
		messages[10+i].Priority = highest
	}
	ids := r.post(r.producer, messages)
	if err := r.flush(); err != nil {
		return answer{}, err
	}
	c, err := r.reader(always(acknowledge))
	if err == nil {
		err = r.receives(c, ids)
	}
	if err != nil {
		return answer{}, err
	}
	r.log("Sent 1 to 10 at the lowest priority and 11 to 20 at the highest. A consumer then got %v.", c.ids())
	if slices.Min(c.ids()[:10]) < ids[10] {
		return answer{}, broken("a message of the lowest priority came before a waiting one of the highest")
	}
	return r.offered("", client.FeaturePriority), nil
}
