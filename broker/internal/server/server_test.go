package server

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// The API keys of the scripted session.
const (
	instant = iota
	overlappingInstant
	deferring
	overlappingDeferring
	panicking
	deferredPanicking
	blocking // keeps its frame until it may proceed
	fetching // answers with the span
)

// rig is a server on in-memory pipes, and is its listener and its sessions too.
type rig struct {
	t        *testing.T
	server   *Server
	accepted chan net.Conn
	proceed  chan struct{} // lets one deferred reply finish

	span     func() vfs.Span
	stranger atomic.Bool

	mu        sync.Mutex
	served    []int32
	abandoned int
}

func newRig(t *testing.T) *rig { return newRigWith(t, Options{MaxConnections: 2}) }

func newRigWith(t *testing.T, options Options) *rig {
	r := &rig{t: t, accepted: make(chan net.Conn, 10), proceed: make(chan struct{})}
	options.NewSession, options.Logger = func(net.Addr) Session { return r }, slog.New(slog.DiscardHandler)
	r.server = Start(r, options)
	t.Cleanup(func() { _ = r.server.Close() })
	return r
}

func (r *rig) Addr() net.Addr { return nil }
func (r *rig) Close() error   { close(r.accepted); return nil }

func (r *rig) Accept() (net.Conn, error) {
	if conn, ok := <-r.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (r *rig) LoggedIn() bool { return !r.stranger.Load() }

func (r *rig) Traits(key int16) (Traits, error) {
	return Traits{FirstFlexibleVersion: 1, MaxRequestBytes: 1 << 20, Overlaps: key == overlappingInstant || key == overlappingDeferring}, nil
}

func (r *rig) Serve(req wire.Request, out *wire.Response) (Deferred, error) {
	r.mu.Lock()
	r.served = append(r.served, req.CorrelationID)
	r.mu.Unlock()
	switch req.Key {
	case blocking:
		<-r.proceed
		return nil, nil
	case fetching:
		out.Frame(nil, []vfs.Span{r.span()})
		return nil, nil
	case panicking:
		panic("scripted")
	case deferredPanicking:
		return func(context.Context, *wire.Response) { panic("scripted") }, nil
	case deferring, overlappingDeferring:
		return func(ctx context.Context, out *wire.Response) {
			select {
			case <-r.proceed:
				out.Message(req, new(kmsg.HeartbeatResponse))
			case <-ctx.Done():
				r.mu.Lock()
				defer r.mu.Unlock()
				r.abandoned++
			}
		}, nil
	default:
		out.Message(req, new(kmsg.HeartbeatResponse))
		return nil, nil
	}
}

// send opens a connection and pipelines one request for each key, numbered from 0.
func (r *rig) send(keys ...int16) net.Conn {
	var frames []byte
	for i, key := range keys {
		frames = append(frames, 0, 0, 0, 10, 0, byte(key), 0, 0, 0, 0, 0, byte(i), 0, 0)
	}
	return r.write(frames)
}

// write opens a connection and sends as much of frames as the server takes.
func (r *rig) write(frames []byte) net.Conn {
	client, server := net.Pipe()
	r.accepted <- server
	go func() { _, _ = client.Write(frames) }()
	r.t.Cleanup(func() { _ = client.Close() })
	synctest.Wait()
	return client
}

func (r *rig) wantServed(want ...int32) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.served, want) {
		r.t.Fatalf("served %v, want %v", r.served, want)
	}
}

func (r *rig) wantReplies(conn net.Conn, ids ...uint32) {
	r.t.Helper()
	for _, want := range ids {
		reply := make([]byte, 10)
		if _, err := io.ReadFull(conn, reply); err != nil || binary.BigEndian.Uint32(reply[4:]) != want {
			r.t.Fatalf("got %v, %v; want reply %d", reply, err, want)
		}
	}
}

func (r *rig) wantClosed(conn net.Conn) {
	r.t.Helper()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		r.t.Fatalf("got %v, want a closed connection", err)
	}
}

func TestOnlyOverlappingRequestsAreServedEarlyAndAllRepliesKeepOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		conn := r.send(instant, overlappingDeferring, overlappingInstant, deferring, overlappingInstant)
		r.wantReplies(conn, 0)
		r.wantServed(0, 1, 2)
		r.proceed <- struct{}{}
		r.wantReplies(conn, 1, 2)
		r.wantServed(0, 1, 2, 3)
		r.proceed <- struct{}{}
		r.wantReplies(conn, 3, 4)
	})
}

func TestReadingStopsWhenTooManyRepliesAreOutstanding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.send(slices.Repeat([]int16{overlappingDeferring}, 200)...)
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.served) != maxQueued+2 { // one is being waited for, and one is waiting for room
			t.Errorf("served %d requests", len(r.served))
		}
	})
}

func TestTrafficIsCountedByKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		conn := r.send(instant, instant, deferring)
		r.wantReplies(conn, 0, 1)
		time.Sleep(time.Second) // on the bubble's clock
		r.proceed <- struct{}{}
		r.wantReplies(conn, 2)
		quick := APITraffic{Key: instant, Requests: 2, RequestBytes: 20, ReplyBytes: 20}
		slow := APITraffic{Key: deferring, Requests: 1, RequestBytes: 10, ReplyBytes: 10, Latency: time.Second}
		quick.Buckets[0], slow.Buckets[slices.Index(LatencyBounds[:], time.Second)] = 2, 1
		if got := r.server.Traffic.Snapshot(); !slices.Equal(got, []APITraffic{quick, slow}) || r.server.Connections() != 1 {
			t.Errorf("got %+v on %d connections", got, r.server.Connections())
		}
	})
}

func TestPanicCostsOneConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		bystander := r.send(deferring)
		r.wantClosed(r.send(panicking))
		r.wantClosed(r.send(deferredPanicking))
		r.proceed <- struct{}{}
		r.wantReplies(bystander, 0)
	})
}

func TestHangingUpEndsTheWaitAndFreesTheSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		first := r.send(deferring)
		r.send(deferring)
		third := r.send(instant)
		r.wantServed(0, 0)
		_ = first.Close()
		r.wantReplies(third, 0)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.abandoned != 1 {
			t.Errorf("%d waits ended", r.abandoned)
		}
	})
}

func TestStalledPeersAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		neverReads, neverFinishes := r.send(instant), r.send()
		_, _ = neverFinishes.Write([]byte{0, 0, 1, 0, 0, instant})
		time.Sleep(wire.StallTimeout + time.Second) // on the bubble's clock
		r.wantClosed(neverReads)
		r.wantClosed(neverFinishes)
	})
}

func TestWhoeverNeitherShakesHandsNorLogsInIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		wantOpenAfterTheWait := func(want int) {
			t.Helper()
			time.Sleep(loginTimeout + time.Millisecond)
			if got := r.server.Connections(); got != want {
				t.Errorf("%d connections are open, want %d", got, want)
			}
		}
		_, silent := net.Pipe()
		r.accepted <- tls.Server(silent, new(tls.Config))
		wantOpenAfterTheWait(0)
		r.stranger.Store(true)
		r.send()
		wantOpenAfterTheWait(0)
		r.send()
		r.stranger.Store(false)
		wantOpenAfterTheWait(1)
		time.Sleep(wire.IdleTimeout)
		wantOpenAfterTheWait(0)
	})
}
