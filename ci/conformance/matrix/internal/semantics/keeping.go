package semantics

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
)

// consumed stores n messages, and has a consumer take them all.
func (r *rig) consumed(n int) (*reader, []uint64, error) {
	c, err := r.reader(always(acknowledge))
	if err != nil {
		return nil, nil, err
	}
	ids, err := r.store(n)
	if err == nil {
		err = r.receives(c, ids)
	}
	if err == nil {
		r.log("A consumer got them all.")
	}
	return c, ids, err
}

func replay(l *lab) (answer, error) {
	r, err := l.plain(client.PatternLog)
	if err != nil {
		return answer{}, err
	}
	first, _, err := r.consumed(100)
	if err != nil {
		return answer{}, err
	}
	want := first.ids()[40:]
	s := r.subscription(0)
	s.From[0].Offset = first.offsetOf(want[0])
	again, err := r.readerOf(s, always(acknowledge))
	if err == nil {
		err = r.catchUp(again)
	}
	if err != nil {
		return answer{}, err
	}
	got := among(again.ids(), first.ids()[:40+len(want)])
	if !slices.Equal(got, want) {
		return answer{}, broken("reading again from the 41st message gave %d messages that were not the same %d in order", len(got), len(want))
	}
	r.log("Another, from offset %d, got the last %d again in the same order.", s.From[0].Offset, len(want))
	return answer{support: result.Native}, nil
}

func (r *rig) awaitEmpty(limit time.Duration) (empty bool, err error) {
	queues, counts := r.driver.(client.Queues)
	if !counts {
		return false, errors.New("the driver serves queues, but cannot count what they hold")
	}
	empty = r.within(limit, func() bool {
		var depth int64
		depth, err = queues.Depth(r.ctx, r.spec.Subscriptions[0])
		return err != nil || depth == 0
	})
	return empty && err == nil, err
}

func removedOnceConsumed(l *lab) (answer, error) {
	r, err := l.plain(client.PatternQueue)
	if err != nil {
		return answer{}, err
	}
	first, ids, err := r.consumed(20)
	if err != nil {
		return answer{}, err
	}
	if empty, err := r.awaitEmpty(patience); !empty {
		return answer{}, errors.Join(errors.New("the queue never reported that it was empty"), err)
	}
	first.leave()
	second, err := r.reader(always(acknowledge))
	if err == nil {
		err = r.catchUp(second)
	}
	if err != nil {
		return answer{}, err
	}
	if again := len(among(ids, second.ids())); again > 0 {
		return answer{}, broken("%d acknowledged messages were delivered again, with no fault", again)
	}
	r.log("It acknowledged them and left. The next consumer got none of them, and then a newer one.")
	switch kept, err := r.keptInLog(ids); {
	case err != nil:
		return answer{}, err
	case kept:
		return answer{result.NotOffered, "they stay in the log"}, nil
	}
	return r.offered("", client.FeatureQueue), nil
}

// keptInLog looks for a log behind a queue.
func (r *rig) keptInLog(ids []uint64) (bool, error) {
	driver, err := r.target.Open(r.ctx)
	if err != nil {
		return false, err
	}
	r.later(driver.Close)
	behind := &rig{lab: r.lab, driver: driver, spec: client.Existing(r.spec.Destinations...)}
	if _, err := driver.Provision(r.ctx, behind.spec); err != nil {
		r.log("The queue cannot be opened as a log: %v.", err)
		return false, r.ctx.Err()
	}
	c, err := behind.reader(always(hold))
	if err != nil {
		r.log("The queue cannot be read as a log: %v.", err)
		return false, r.ctx.Err()
	}
	r.within(5*quiet, func() bool { return len(without(ids, c.ids())) == 0 })
	kept := len(among(ids, c.ids()))
	r.log("Read as a log, the queue still had %d of them.", kept)
	return kept > 0, nil
}

const (
	retentionAge = 2 * time.Second
	// retentionWait allows for a system that looks for old messages only now and then.
	retentionWait = 30 * time.Second
)

func retention(l *lab) (answer, error) {
	accepted := false
	for _, pattern := range []client.Pattern{client.PatternLog, client.PatternQueue} {
		spec := specFor(pattern)
		spec.Retention = retentionAge
		r, err := l.rig(fmt.Sprintf("%s that keeps messages for %v", nouns[pattern], retentionAge), spec)
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		} else if err != nil {
			return answer{}, err
		}
		accepted = true
		sent := time.Now()
		ids, err := r.store(20)
		if err != nil {
			return answer{}, err
		}
		gone, err := r.awaitExpiry(ids[0])
		switch age := time.Since(sent); {
		case err != nil:
			return answer{}, err
		case gone && age < retentionAge:
			return answer{}, broken("a message was gone after %d ms", int(age.Milliseconds()))
		case gone:
			r.log("After %.1f s the first was gone, though nothing had removed it by consuming.", age.Seconds())
			return r.offered("", client.FeatureRetention), nil
		}
		r.log("After %v the first was still there.", retentionWait)
	}
	if accepted {
		// A target that was not launched has its own timers, which may run to minutes.
		return answer{}, fmt.Errorf("%w: the setting was accepted, but nothing was dropped within %v", ErrUntestable, retentionWait)
	}
	return answer{support: result.NotOffered}, nil
}

func (r *rig) awaitExpiry(first uint64) (gone bool, err error) {
	if r.spec.Pattern == client.PatternQueue {
		return r.awaitEmpty(retentionWait)
	}
	for deadline := time.Now().Add(retentionWait); time.Now().Before(deadline); time.Sleep(markerEvery) {
		// Logs drop whole segments, and begin a new one only when written to.
		r.post(r.producer, r.messages(64, largestSize))
		c, err := r.reader(always(acknowledge))
		if err != nil {
			return false, err
		}
		// A reader that is told its offset is gone, or that starts later, has not got the first.
		answered := r.within(quiet, func() bool { return len(c.ids()) > 0 })
		c.leave()
		if answered && !slices.Contains(c.ids(), first) {
			return true, nil
		}
	}
	return false, r.ctx.Err()
}
