// Package liveness owns the question of which brokers are alive. Each sends
// heartbeats to all the others, and the quorum's leader fences one that is
// silent for a session, or at once if nothing listens at its address any more.
package liveness

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
)

const (
	checkEvery  = 50 * time.Millisecond
	redialAfter = 50 * time.Millisecond
	// commitTimeout is short, since a verdict that waits grows stale.
	commitTimeout = time.Second
)

// Options are what a Monitor needs from its node.
type Options struct {
	Self               controller.Life
	Network            *peer.Network
	Quorum             *quorum.Quorum
	Logger             *slog.Logger
	Heartbeat, Session time.Duration
}

// Monitor sends this broker's heartbeats and judges the others'.
type Monitor struct {
	Options
	stop        context.CancelFunc
	stopServing func()
	running     sync.WaitGroup

	mu      sync.Mutex
	watch   watch
	fenced  bool
	leaving bool
}

// Start runs a Monitor until Close. It has to be told of every change to the metadata.
func Start(options Options) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{Options: options, stop: stop, watch: watch{session: options.Session, checked: time.Now(), signs: map[int32]*sign{}}}
	m.stopServing = m.Network.Serve(peer.Heartbeat, m.listen)
	for _, other := range m.Network.Others() {
		m.running.Go(func() { m.beatTo(ctx, other) })
	}
	if len(m.Network.Others()) > 0 {
		m.running.Go(func() { m.judge(ctx) })
	}
	return m
}

// Observe follows the metadata.
func (m *Monitor) Observe(state *controller.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fenced = state.Broker(m.Self.ID).Fenced
	m.watch.track(slices.DeleteFunc(state.Brokers(), func(b controller.Broker) bool { return b.ID == m.Self.ID }), time.Now())
}

// HasMajority reports whether enough brokers seem alive for a decision to be committed.
func (m *Monitor) HasMajority() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return 2*(1+m.watch.responsive(time.Now())) > 1+len(m.Network.Others())
}

// Leave fences this broker for good, which gives its partitions other leaders.
func (m *Monitor) Leave(ctx context.Context) error {
	m.mu.Lock()
	m.leaving = true
	m.mu.Unlock()
	return m.Quorum.Commit(ctx, func(state *controller.State) []controller.Record { return state.DecideFence(m.Self) })
}

// Close ends the heartbeats.
func (m *Monitor) Close() error {
	m.stop()
	m.stopServing()
	m.running.Wait()
	return nil
}

func (m *Monitor) listen(_ context.Context, from int32, conn net.Conn) {
	var epoch [8]byte
	for conn.SetReadDeadline(time.Now().Add(m.Session)) == nil {
		if _, err := io.ReadFull(conn, epoch[:]); err != nil {
			return
		}
		m.mu.Lock()
		m.watch.heard(controller.Life{ID: from, Epoch: int64(binary.BigEndian.Uint64(epoch[:]))}, time.Now())
		m.mu.Unlock()
		if _, err := conn.Write(epoch[:1]); err != nil {
			return
		}
	}
}

func (m *Monitor) beatTo(ctx context.Context, other int32) {
	for again := true; again; again = peer.Pause(ctx, redialAfter) {
		began := time.Now()
		conn, err := m.Network.Dial(ctx, other, peer.Heartbeat)
		if err == nil {
			m.beatOn(ctx, conn)
		} else if errors.Is(err, errRefused) {
			m.mu.Lock()
			m.watch.refused(other, began)
			m.mu.Unlock()
			m.Quorum.Gone(other)
		}
	}
}

// beatOn waits between beats by reading, so that it sees at once when the other
// process dies. The other's answers show that the link still works.
func (m *Monitor) beatOn(ctx context.Context, conn net.Conn) {
	defer peer.CloseWith(ctx, conn)()
	beat := binary.BigEndian.AppendUint64(nil, uint64(m.Self.Epoch))
	for answered := time.Now(); time.Since(answered) < m.Session; {
		_ = conn.SetDeadline(time.Now().Add(m.Heartbeat))
		if _, err := conn.Write(beat); err != nil {
			return
		}
		n, err := io.Copy(io.Discard, struct{ io.Reader }{conn})
		if timeout, is := errors.AsType[net.Error](err); !is || !timeout.Timeout() {
			return
		}
		if n > 0 {
			answered = time.Now()
		}
	}
}

func (m *Monitor) judge(ctx context.Context) {
	var deciding sync.WaitGroup
	defer deciding.Wait()
	// Decisions are made on the side, so that a slow one does not look like a stall.
	idle := make(chan struct{}, 1)
	for peer.Pause(ctx, min(checkEvery, m.Session/4)) {
		m.mu.Lock()
		gone, mustReturn := m.watch.gone(time.Now()), m.fenced && !m.leaving
		m.mu.Unlock()
		leader, known := m.Quorum.Leader()
		if !mustReturn && (len(gone) == 0 || !known || leader != m.Self.ID) {
			continue
		}
		select {
		case idle <- struct{}{}:
			deciding.Go(func() {
				m.decide(ctx)
				<-idle
			})
		default:
		}
	}
}

// decide looks at the evidence again each time that the quorum asks it to.
func (m *Monitor) decide(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var fenced controller.Life
	leader, known := m.Quorum.Leader()
	err := m.Quorum.Commit(ctx, func(state *controller.State) []controller.Record {
		m.mu.Lock()
		defer m.mu.Unlock()
		fenced = controller.Life{}
		// To get this committed proves that the broker is in touch again.
		if records := state.DecideUnfence(m.Self); records != nil && !m.leaving {
			return records
		}
		if gone := m.watch.gone(time.Now()); len(gone) > 0 && known && leader == m.Self.ID {
			fenced = gone[0]
		}
		return state.DecideFence(fenced)
	})
	if err == nil && fenced.Epoch > 0 {
		m.Logger.Warn("fenced a broker that is dead or silent", "broker", fenced.ID, "broker_epoch", fenced.Epoch)
	}
}
