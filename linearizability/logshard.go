package linearizability

import (
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

const never = model.Never

// shard is some consecutive windows of the log, in memory.
type shard struct {
	*logCheck
	held    []windowID
	entries []entry
}

// entry is all that is known of one offset.
type entry struct {
	msg history.MessageID
	// began and acked bound the append, if timed.
	began, acked time.Duration
	// firstRead is when a live subscription first got it, or never.
	firstRead time.Duration

	inLog, timed, damaged, damagedInLog, disputed bool
}

func (s *shard) window(i int) []entry {
	return s.entries[i<<s.options.windowBits : (i+1)<<s.options.windowBits]
}

func (s *shard) at(p history.Position) *entry {
	return &s.window(*s.numbers.find(s.windowOf(p)) % s.options.windowsPerShard)[p.Offset&(1<<s.options.windowBits-1)]
}

func (s *shard) check(ctx context.Context, number int) error {
	// The log must be in place before any claim is held against it.
	err := s.shards.scan(ctx, number, func(e *history.Event) {
		if e.Kind == history.Read {
			s.place(e)
		}
	})
	if err != nil {
		return err
	}
	err = s.shards.scan(ctx, number, func(e *history.Event) {
		if e.Kind == history.Seek {
			s.checkJump(e)
		} else if e.Outcome == history.OK && (e.Kind == history.Complete || e.View != history.ReadBack) {
			s.claim(s.at(e.Pos), e)
		}
	})
	for i := 0; i < len(s.held) && err == nil; i++ {
		s.excuseDamage(s.window(i))
		s.model.check(s.startOf(s.held[i]), s.window(i))
		err = ctx.Err()
	}
	return err
}

func (s *shard) place(e *history.Event) {
	ofLog := e.View == history.ReadBack || s.ledger.noReadBack
	if e.Outcome == history.OK && !ofLog {
		return
	}
	switch at := s.at(e.Pos); {
	case e.Outcome != history.OK:
		if !at.damaged {
			s.found.damageAt(e)
		}
		at.damaged, at.damagedInLog = true, at.damagedInLog || ofLog
	case !at.inLog:
		at.msg, at.inLog, at.firstRead = e.Msg, true, never
		if began, inDoubt := s.inDoubt[e.Msg]; inDoubt {
			at.began, at.acked, at.timed = began, max(began, e.At), true
		}
		if s.ledger.noReadBack && !s.placed.add(e.Msg) {
			s.found.message(Duplicate, e.Msg, func() string {
				return s.found.say("Message %v was sent once, but is in the log again at %v.", e.Msg, e.Pos)
			})
		}
	}
}

// claim takes an acknowledgement, or an intact delivery to a live subscription.
func (c *logCheck) claim(at *entry, e *history.Event) {
	log := c.ledger.log()
	switch {
	case at.inLog && at.msg == e.Msg && e.Kind == history.Complete:
		at.began, at.acked, at.timed = e.Began, e.At, true
	case at.inLog && at.msg == e.Msg:
		at.firstRead = min(at.firstRead, e.At)
	case at.inLog:
		c.dispute(at, e)
	case at.damagedInLog:
		c.ledger.damaged.add(e.Msg)
	case c.ledger.bounds.mayRemove(e) || c.ledger.bounds.holdsBack(e.Pos):
	case log.seen.has(e.Msg) && (log.caughtUp || log.reach.reached(e.Pos)):
		c.dispute(at, e)
	}
}

func (c *logCheck) dispute(at *entry, e *history.Event) {
	if at.disputed {
		return
	}
	at.disputed = true
	c.found.add(InconsistentOffset, func() occurrence {
		holds, involved := "nothing", []history.MessageID{e.Msg}
		if at.inLog {
			holds, involved = c.found.names.Message(at.msg), append(involved, at.msg)
		}
		return occurrence{messages: involved, text: c.found.say("The broker put message %v at %v, where the log holds %s.", e.Msg, e.Pos, holds)}
	})
}

// checkJump blames a jump over anything that the log holds. Markers, aborted
// messages and what was removed leave gaps that hold nothing.
func (s *shard) checkJump(e *history.Event) {
	from := e.Pos
	from.Offset = int64(e.Tag)
	i, _ := slices.BinarySearchFunc(s.held, s.windowOf(from), windowID.compare)
	for last := s.windowOf(e.Pos); i < len(s.held) && s.held[i].compare(last) <= 0; i++ {
		start, window := s.startOf(s.held[i]).Offset, s.window(i)
		for j := max(from.Offset-start, 0); j < min(e.Pos.Offset-start, int64(len(window))); j++ {
			at := &window[j]
			if !at.inLog || at.damaged || s.ledger.uncommitted.has(at.msg) || s.ledger.removed.has(at.msg) {
				continue
			}
			var landing []history.MessageID
			if e.Outcome == history.OK {
				landing = append(landing, e.Msg)
			}
			s.found.message(Skipped, at.msg, func() string {
				return s.found.say("Message %v is in the log at offset %d, but a consumer of %v passed over it to %v.", at.msg, start+j, e.View, e.Pos)
			}, landing...)
		}
	}
}

// excuseDamage keeps a message that was damaged in delivery from also counting as skipped.
func (s *shard) excuseDamage(window []entry) {
	for i := range window {
		if at := &window[i]; at.inLog && at.damaged {
			s.ledger.damaged.add(at.msg)
		}
	}
}
