package coordinator

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	// loadWait is how long a request waits for a machine. Most load within it, which spares clients their back-off.
	loadWait = 250 * time.Millisecond
	// reloadPause keeps a log that refuses every write from being read over and over.
	reloadPause = 100 * time.Millisecond
)

// shard is a partition during one of this node's leader epochs. It has one Term after another.
type shard[M Machine] struct {
	options *Options[M]
	index   int32
	lead    partition.Lead
	ctx     context.Context
	stop    context.CancelFunc

	mu     sync.Mutex
	term   *Term[M]      // nil while loading
	loaded chan struct{} // closed when term is set
}

func (r *Runtime[M]) startShard(index int32, lead partition.Lead) *shard[M] {
	s := &shard[M]{options: &r.options, index: index, lead: lead, loaded: make(chan struct{})}
	s.ctx, s.stop = context.WithCancel(r.ctx)
	r.running.Go(func() {
		defer s.stop()
		for {
			cause := s.serveTerm()
			if !peer.Pause(s.ctx, reloadPause) || lead.AwaitWritable(s.ctx) != nil {
				return
			}
			s.options.Logger.Warn("loading a coordinator's state again", "topic", s.options.Topic, "partition", index, "cause", cause)
		}
	})
	return s
}

// serveTerm loads a machine, runs it until it has to be thrown away, and returns why.
func (s *shard[M]) serveTerm() error {
	t := newTerm(s)
	defer t.finish()
	if err := t.load(); err != nil {
		return err
	}
	s.mu.Lock()
	s.term = t
	close(s.loaded)
	s.mu.Unlock()

	t.releaseUntilEnd()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.term, s.loaded = nil, make(chan struct{})
	return context.Cause(t.ctx)
}

func (s *shard[M]) current() (*Term[M], <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.term, s.loaded
}

func (s *shard[M]) awaitTerm(ctx context.Context) (*Term[M], error) {
	t, loaded := s.current()
	if t != nil {
		return t, nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadWait)
	defer cancel()
	select {
	case <-loaded:
	case <-ctx.Done():
	case <-s.ctx.Done():
		return nil, kerr.NotCoordinator
	}
	if t, _ = s.current(); t == nil {
		return nil, kerr.CoordinatorLoadInProgress
	}
	return t, nil
}
