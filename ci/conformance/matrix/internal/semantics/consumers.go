package semantics

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// crashHolding has a consumer take messages and crash with none acknowledged. It
// returns those that it held, and its successor.
func (r *rig) crashHolding() (held []uint64, next *reader, err error) {
	first, err := r.reader(always(hold))
	if err != nil {
		return nil, nil, err
	}
	ids := r.postNew(20)
	if !r.within(patience, func() bool { return len(first.ids()) > 0 }) {
		return nil, nil, fmt.Errorf("receiving: %w%s", errNoAnswer, first.trouble())
	}
	r.within(quiet, func() bool { return r.idle() && len(without(ids, first.ids())) == 0 })
	first.crash()
	held = among(ids, first.ids())
	r.log("Sent %d messages. A consumer received %d, acknowledged none, and crashed.", len(ids), len(held))
	next, err = r.reader(always(acknowledge))
	return held, next, err
}

func automaticAcks(l *lab) (answer, error) {
	spec := specFor(client.PatternQueue)
	spec.Queue.AutoAck = true
	r, err := l.rig("a queue with automatic acknowledgements", spec)
	if err != nil {
		return answer{}, err
	}
	held, next, err := r.crashHolding()
	if err == nil {
		err = r.catchUp(next)
	}
	if err != nil {
		return answer{}, err
	}
	r.within(ackWait+quiet, func() bool { return len(without(held, next.ids())) == 0 })
	lost := len(without(held, next.ids()))
	r.log("The next consumer got newer messages, and never %d of those.", lost)
	return r.offered(fmt.Sprintf("lost %d of %d", lost, len(held)), client.FeatureQueue), nil
}

func redelivery(l *lab) (answer, error) {
	r, err := l.plain(client.PatternQueue)
	if err != nil {
		return answer{}, err
	}
	held, next, err := r.crashHolding()
	if err != nil {
		return answer{}, err
	}
	crashed := time.Now()
	// A send that failed is the producer's to repeat, and is owed to nobody.
	owed := func() []uint64 { return without(without(held, r.ended(history.Unknown)), r.ended(history.Rejected)) }
	if err := r.expect(next, "%d messages that a crashed consumer held were not delivered again", func() int { return len(without(owed(), next.ids())) }); err != nil {
		return answer{}, err
	}
	if len(among(held, next.ids())) == 0 {
		r.log("None came again: the producer was told that its sends had failed.")
		return answer{result.NotOffered, "the send fails"}, nil
	}
	r.log("Another consumer had them %.1f s later. A system that goes by a timeout was given %v.", time.Since(crashed).Seconds(), ackWait)
	return r.offered("", client.FeatureRedelivery), nil
}

func nack(l *lab) (answer, error) {
	spec := specFor(client.PatternQueue)
	// So that no timeout can pass for a nack.
	spec.Queue.AckWait = 3 * patience
	r, err := l.rig("a queue", spec)
	if err != nil {
		return answer{}, err
	}
	const refused = 3
	c, err := r.reader(func(id uint64, times int) reaction {
		if id == refused && times == 1 {
			return handBack
		}
		return acknowledge
	})
	if err != nil {
		return answer{}, err
	}
	ids := r.postNew(5)
	failed := func() bool {
		return slices.Contains(slices.Concat(r.ended(history.Unknown), r.ended(history.Rejected)), refused)
	}
	err = r.expect(c, "%d message that was handed back did not come again", func() int {
		if failed() || tally(c.ids())[refused] > 1 {
			return 0
		}
		return 1
	})
	if err != nil {
		return answer{}, err
	}
	if tally(c.ids())[refused] < 2 {
		r.log("A message that was handed back did not come again: the producer was told that its send had failed.")
		return answer{result.NotOffered, "the send fails"}, nil
	}
	if err := r.receives(c, ids); err != nil {
		return answer{}, err
	}
	r.log("Of 5 messages, a consumer handed back the third and acknowledged the rest. It got %v.", c.ids())
	return r.offered("", client.FeatureNack), nil
}

func deadLetters(l *lab) (answer, error) {
	const limit, poison = 3, 2
	spec := specFor(client.PatternQueue)
	spec.Queue.MaxDeliveries, spec.Queue.AckWait = limit, 0
	r, err := l.rig(fmt.Sprintf("a queue that gives up after %d deliveries", limit), spec)
	if err != nil {
		return answer{}, err
	}
	queues, hasLetters := r.driver.(client.Queues)
	if !hasLetters {
		return answer{}, errors.New("the driver accepted a limit on deliveries, but cannot read dead letters")
	}
	c, err := r.reader(func(id uint64, _ int) reaction {
		if id == poison {
			return handBack
		}
		return acknowledge
	})
	if err != nil {
		return answer{}, err
	}
	consumer, err := queues.DeadLetters(r.ctx, spec.Subscriptions[0])
	if err != nil {
		return answer{}, fmt.Errorf("reading the dead letters: %w", err)
	}
	letters := r.follow(consumer, always(acknowledge))
	ids := r.postNew(5)
	err = r.expect(c, "%d message that always failed did not become a dead letter", func() int { return len(without([]uint64{poison}, letters.ids())) })
	if err == nil {
		err = r.receives(c, ids)
	}
	if err != nil {
		return answer{}, err
	}
	r.within(quiet, func() bool { return tally(c.ids())[poison] > limit })
	deliveries := tally(c.ids())[poison]
	r.log("Of 5 messages, the second was handed back each time. It was delivered %d times, and the dead letters are %v.", deliveries, letters.ids())
	if others := len(without(letters.ids(), []uint64{poison})); others > 0 || deliveries != limit {
		return answer{}, broken("with a limit of %d, the failing message was delivered %d times, and %d others became dead letters", limit, deliveries, others)
	}
	return r.offered("", client.FeatureDeadLetters), nil
}
