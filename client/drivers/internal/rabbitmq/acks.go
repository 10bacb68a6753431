package rabbitmq

import (
	"fmt"
	"sync"
	"time"
)

// ackDelay is the longest that an ack waits for others to share its frame.
const ackDelay = 5 * time.Millisecond

// verdict is what becomes of a delivery.
type verdict uint8

const (
	acknowledged verdict = iota
	requeued
	deadLettered
)

// owed is the ack that a session has yet to write. Each is a command for a
// quorum queue to replicate, so one for many is much cheaper.
type owed struct {
	// mu also keeps the frames that settle in order.
	mu    sync.Mutex
	upTo  uint64
	count int
	timer *time.Timer
}

// settle overwrites tags.
func (c *consumer) settle(s *session, tags []uint64, v verdict) error {
	if len(s.copies) > 0 {
		for _, tag := range tags {
			delete(s.copies, tag)
		}
	}
	upTo, singles, count := s.tags.settle(tags)
	s.owed.mu.Lock()
	defer s.owed.mu.Unlock()
	var err error
	if v == acknowledged && len(singles) == 0 && !s.ch.IsClosed() {
		err = s.owe(upTo, count, c.prefetch/4)
	} else {
		// A frame for all up to a tag would take in what is owed, so that goes first.
		err = s.payLocked()
		if err == nil && upTo > 0 {
			err = s.write(upTo, true, v)
		}
		for i := 0; err == nil && i < len(singles); i++ {
			err = s.write(singles[i], false, v)
		}
		s.held.Add(int64(-count))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errTakenBack, err)
	}
	return nil
}

// owe writes once there are enough, which leaves the node most of the prefetch to go on with.
func (s *session) owe(upTo uint64, count, enough int) error {
	first := s.owed.count == 0
	s.owed.upTo, s.owed.count = max(s.owed.upTo, upTo), s.owed.count+count
	switch {
	case s.owed.count >= enough:
		return s.payLocked()
	case s.owed.timer == nil:
		s.owed.timer = time.AfterFunc(ackDelay, s.pay)
	case first:
		s.owed.timer.Reset(ackDelay)
	}
	return nil
}

func (s *session) pay() {
	s.owed.mu.Lock()
	defer s.owed.mu.Unlock()
	// A failure is that of the connection, which the consumer reports.
	_ = s.payLocked()
}

func (s *session) payLocked() error {
	if s.owed.count == 0 {
		return nil
	}
	err := s.write(s.owed.upTo, true, acknowledged)
	// Until the frame is written, Depth must not take the consumer for idle.
	s.held.Add(int64(-s.owed.count))
	s.owed.count = 0
	return err
}

func (s *session) write(tag uint64, multiple bool, v verdict) error {
	if v == acknowledged {
		return s.ch.Ack(tag, multiple)
	}
	return s.ch.Nack(tag, multiple, v == requeued)
}
