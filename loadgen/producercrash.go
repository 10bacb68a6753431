package loadgen

import (
	"context"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// producerCrash is a request that a sender takes just after a send, when it has most to lose.
type producerCrash struct {
	down time.Duration
	// open makes a producer, for a sender without transactions.
	open func(context.Context, client.Completion) (client.Producer, error)
	// number is the new producer's, since nothing orders its messages after the old one's.
	number uint32
	died   chan struct{}
}

// CrashProducer has the next producer in turn die with a send unanswered and its
// transaction open, and start again after down. It returns once it has died.
// What falls due meanwhile is sent late.
func (g *Generator) CrashProducer(ctx context.Context, down time.Duration) error {
	i := int(g.producerTurns.Add(1)-1) % len(g.senders)
	s := g.senders[i]
	request := &producerCrash{down: down, open: g.driver.Producer, number: g.newProducerNumber(), died: make(chan struct{})}
	for !s.crash.CompareAndSwap(nil, request) {
		if !retry.Pause(ctx, pollEvery) {
			return ctx.Err()
		}
	}
	select {
	case <-request.died:
		g.recordFault(g.clock.now(), fmt.Sprintf("producer %d crashed", i+1), history.ProducerCrash)
		return nil
	case <-g.loading.Done():
		return errDrained
	case <-ctx.Done():
		s.crash.CompareAndSwap(request, nil)
		return ctx.Err()
	}
}

// die reports false if the context ended before the sender had a producer again.
func (s *sender) die(ctx context.Context) bool {
	request := s.crash.Swap(nil)
	if request == nil {
		return true
	}
	s.flushLags()
	// The time away is the fault's, and no lag of the generator's own.
	defer s.blameBrokerSince(s.clock.now())
	s.mu.Lock()
	s.diedAt = s.clock.now()
	s.mu.Unlock()
	s.producer.Close()
	close(request.died)
	if b := s.batcher; b != nil {
		s.meter.ended(b.held, history.Unknown, s.clock.now())
		b.current, b.txn, b.held = nil, 0, b.held[:0]
		return retry.Pause(ctx, request.down)
	}
	for wait := request.down; retry.Pause(ctx, wait); wait = errorPause {
		producer, err := request.open(ctx, s.complete)
		if err == nil {
			s.producer, s.id, s.sequence = producer, request.number, 0
			return true
		}
		s.noteError(err)
	}
	return false
}
