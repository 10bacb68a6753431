package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Buffer bounds what a Sender holds that is not yet acknowledged.
type Buffer struct {
	// Messages of zero means 4,096.
	Messages int
	// Bytes counts keys, values and headers; zero means 32 MiB. A message larger
	// than this is sent once the buffer is empty.
	Bytes int
}

// Sender is a producer that blocks while its buffer is full. It is for one
// goroutine at a time.
type Sender struct {
	producer Producer
	limit    Buffer
	closed   bool
	// completed holds a signal once a send has ended.
	completed chan struct{}

	mu sync.Mutex
	// copies holds the bytes of each token's message, and free the tokens not in use.
	copies   [][]byte
	free     []uint32
	bytes    int
	failures int
	failure  error
}

var errSenderClosed = errors.New("the sender is closed")

// NewSender opens a producer, typically with a Driver's Producer method.
func NewSender(ctx context.Context, open func(context.Context, Completion) (Producer, error), limit Buffer) (*Sender, error) {
	if limit.Messages < 0 || limit.Bytes < 0 {
		return nil, fmt.Errorf("a buffer of %d messages and %d bytes: neither may be negative", limit.Messages, limit.Bytes)
	}
	s := &Sender{
		limit:     Buffer{Messages: cmp.Or(limit.Messages, 4096), Bytes: cmp.Or(limit.Bytes, 32<<20)},
		completed: make(chan struct{}, 1),
	}
	var err error
	if s.producer, err = open(ctx, s.complete); err != nil {
		return nil, err
	}
	return s, nil
}

// Send copies the message, waiting for room if need be. An error means that it
// was not sent. Whether it arrived is for Flush to say.
func (s *Sender) Send(ctx context.Context, m Message) error {
	if s.closed {
		return errSenderClosed
	}
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Key) + len(h.Value)
	}
	for {
		if token, space, found := s.reserve(size); found {
			s.producer.Send(token, m.copyInto(space))
			return nil
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
}

func (s *Sender) reserve(size int) (token uint32, space []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := len(s.copies) - len(s.free); held == s.limit.Messages || held > 0 && s.bytes+size > s.limit.Bytes {
		return 0, nil, false
	}
	if last := len(s.free) - 1; last >= 0 {
		token, s.free = s.free[last], s.free[:last]
	} else {
		token, s.copies = uint32(len(s.copies)), append(s.copies, nil)
	}
	if space = s.copies[token]; space == nil || cap(space) < size {
		space = make([]byte, size)
	}
	s.copies[token] = space[:size]
	s.bytes += size
	return token, space[:size], true
}

// copyInto keeps nil apart from empty, since nil means no key, or a tombstone.
func (m Message) copyInto(space []byte) Message {
	keep := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		n := copy(space, b)
		b, space = space[:n:n], space[n:]
		return b
	}
	kept := m
	kept.Key, kept.Value, kept.Headers = keep(m.Key), keep(m.Value), nil
	for _, h := range m.Headers {
		kept.Headers = append(kept.Headers, Header{Key: h.Key, Value: keep(h.Value)})
	}
	return kept
}

func (s *Sender) complete(token uint32, _ history.Position, outcome history.Outcome, err error) {
	s.mu.Lock()
	s.bytes -= len(s.copies[token])
	// Only a token's share is kept for reuse, so that idle space is within the limit too.
	if cap(s.copies[token]) > s.limit.Bytes/s.limit.Messages {
		s.copies[token] = nil
	}
	s.free = append(s.free, token)
	if outcome != history.OK {
		if s.failures++; s.failure == nil {
			s.failure = err
		}
	}
	s.mu.Unlock()
	select {
	case s.completed <- struct{}{}:
	default:
	}
}

func (s *Sender) await(ctx context.Context) error {
	select {
	case <-s.completed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Flush waits for every send to end. It fails if any since the last Flush was
// not acknowledged; such a message may have arrived all the same.
func (s *Sender) Flush(ctx context.Context) error {
	for {
		if empty, err := s.settled(); empty {
			return err
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
}

func (s *Sender) settled() (empty bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) < len(s.copies) {
		return false, nil
	}
	if s.failures > 0 {
		err = fmt.Errorf("%d of the messages were not acknowledged: %w", s.failures, cmp.Or(s.failure, errors.New("no reason was given")))
	}
	s.failures, s.failure = 0, nil
	return true, err
}

// Close gives up on what has not been flushed.
func (s *Sender) Close() {
	if !s.closed {
		s.closed = true
		s.producer.Close()
	}
}
