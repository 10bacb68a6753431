package links

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// The bounds of one direction of one connection. They stand for TCP's window.
const (
	readBytes      = 64 << 10
	maxQueuedBytes = 4 << 20
	// chunkOverhead is charged for each read, so that tiny ones are bounded too.
	chunkOverhead = 256
)

// carry joins a connection to its destination, until either end or a fault breaks it.
func (n *Network) carry(r *route, near net.Conn) {
	ctx, cancel := context.WithCancel(n.running)
	defer cancel()
	defer r.out.join(cancel)()
	stopAborting := context.AfterFunc(ctx, func() { abort(near) })
	if c := r.out.now(); c.block {
		// Such a connection would never have been made, so nothing sent on it may arrive.
		c.countConnection()
		n.work.Go(func() {
			_, _ = io.Copy(io.Discard, near)
			cancel()
		})
		r.out.awaitOpen(ctx)
		return
	}
	far, err := r.Dial(ctx)
	if err != nil {
		r.back.awaitOpen(ctx)
		return
	}
	var requests, replies io.Reader = near, far
	var t *tap
	if r.Kafka {
		t = newTap(&n.traps, r.To)
		requests, replies = t.requests(near), t.replies(far)
	}
	// A read is ended by its deadline, so that a held request can keep its connection.
	unblocked := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = far.SetDeadline(time.Now())
		close(unblocked)
	})
	var broken atomic.Bool
	var directions sync.WaitGroup
	breakOff := func() {
		broken.Store(true)
		cancel()
	}
	for _, p := range []*pump{{link: r.out, back: r.back, from: requests, to: far}, {link: r.back, back: r.out, from: replies, to: near}} {
		directions.Go(func() { p.run(ctx, breakOff) })
	}
	directions.Wait()
	if !broken.Load() && stopAborting() {
		_, _ = near.Close(), far.Close()
		return
	}
	<-unblocked
	if t != nil && t.held != nil {
		t.held.deliverOn(n.running, r.out, far)
	}
	abort(far)
}

// abort closes a connection with a reset.
func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// pump moves the bytes of one direction, in order.
type pump struct {
	link, back *link
	from       io.Reader
	to         net.Conn

	queued atomic.Int64 // chunks that are not yet written
	room   *semaphore.Weighted
}

// chunk is a link of a queue that only room bounds. A full queue would add to a delay.
type chunk struct {
	data []byte
	due  time.Time
	next chan chunk
}

// run calls breakOff, which ends the context, unless the stream ends in good
// order. Its end, like its bytes, reaches the other side only over an open link.
func (p *pump) run(ctx context.Context, breakOff func()) {
	p.room = semaphore.NewWeighted(maxQueuedBytes)
	queue := make(chan chunk, 1)
	var readErr error
	var reading sync.WaitGroup
	reading.Go(func() { readErr = p.read(ctx, queue) })
	for c, more := <-queue; more; c, more = <-c.next {
		if !sleep(ctx, time.Until(c.due), nil) || !p.write(ctx, c.data) {
			breakOff()
		}
		p.room.Release(int64(len(c.data) + chunkOverhead))
		p.queued.Add(-1)
	}
	reading.Wait()
	p.link.awaitOpen(ctx)
	half, ok := p.to.(interface{ CloseWrite() error })
	if ctx.Err() != nil || !errors.Is(readErr, io.EOF) || !ok || half.CloseWrite() != nil {
		breakOff()
	}
}

func (p *pump) read(ctx context.Context, queue chan<- chunk) error {
	defer func() { close(queue) }()
	buffer := make([]byte, readBytes)
	for {
		n, err := p.from.Read(buffer)
		switch c := p.link.now(); {
		case n == 0:
		case len(c.rules) == 0 && p.queued.Load() == 0:
			if !p.write(ctx, buffer[:n]) {
				return io.ErrClosedPipe
			}
		default:
			c.countBytes(n)
			if err := p.room.Acquire(ctx, int64(n+chunkOverhead)); err != nil {
				return err
			}
			p.queued.Add(1)
			next := make(chan chunk, 1)
			queue <- chunk{slices.Clone(buffer[:n]), time.Now().Add(c.drawDelay()), next}
			queue = next
		}
		if err != nil {
			return err
		}
	}
}

func (p *pump) write(ctx context.Context, data []byte) bool {
	for len(data) > 0 {
		n := p.link.admit(ctx, len(data))
		if n == 0 {
			return false
		}
		if _, err := p.to.Write(data[:n]); err != nil {
			// That the receiver is gone is news from the other direction.
			p.back.awaitOpen(ctx)
			return false
		}
		data = data[n:]
	}
	return true
}
