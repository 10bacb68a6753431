package peer

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"time"
)

// CallTimeout is how long a call may go unanswered before its connection is
// taken for dead. A Responder has to answer well within it.
const CallTimeout = 5 * time.Second

var errNoAnswer = errors.New("the peer did not answer in time")

// Caller makes calls to other nodes, many at a time, on one connection to each.
// A node begins the calls of another in the order in which they were sent, or
// not at all, even across connections: a call that failed never overtakes its retry.
type Caller struct {
	network *Network
	purpose Purpose
	life    int64
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	links  map[int32]*link
	dials  int64
	lastID uint64
}

// link is one connection, from before it is dialled.
type link struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	outbox  *outbox
	waiting map[uint64]chan []byte // under the Caller's mu
}

// NewCaller returns a Caller for one life of this node. Later lives have higher numbers.
func (n *Network) NewCaller(purpose Purpose, life int64) *Caller {
	c := &Caller{network: n, purpose: purpose, life: life, links: map[int32]*link{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Close fails every call.
func (c *Caller) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.running.Wait()
}

// Call is a request that has been sent.
type Call struct {
	caller *Caller
	link   *link
	id     uint64
	sent   time.Time
	reply  chan []byte
}

// Send queues a request without waiting. The Call must be awaited.
func (c *Caller) Send(to int32, request []byte) (Call, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return Call{}, net.ErrClosed
	}
	l := c.links[to]
	if l == nil || l.ctx.Err() != nil {
		l = c.connect(to)
	}
	c.lastID++
	if err := l.outbox.put(c.lastID, request); err != nil {
		return Call{}, err
	}
	call := Call{caller: c, link: l, id: c.lastID, sent: time.Now(), reply: make(chan []byte, 1)}
	l.waiting[call.id] = call.reply
	return call, nil
}

// Await returns the reply. After an error the request may or may not be carried out.
func (call Call) Await(ctx context.Context) (reply []byte, err error) {
	timer := time.NewTimer(CallTimeout - time.Since(call.sent))
	defer timer.Stop()
	select {
	case reply = <-call.reply:
		return reply, nil
	case <-timer.C:
		err = errNoAnswer
	case <-call.link.ctx.Done():
		err = context.Cause(call.link.ctx)
	case <-ctx.Done():
		err = ctx.Err()
	}
	call.caller.mu.Lock()
	defer call.caller.mu.Unlock()
	if delete(call.link.waiting, call.id); len(call.reply) > 0 {
		return <-call.reply, nil
	}
	if errors.Is(err, errNoAnswer) {
		call.link.fail(err)
	}
	return nil, err
}

// connect needs mu.
func (c *Caller) connect(to int32) *link {
	l := &link{outbox: newOutbox(), waiting: map[uint64]chan []byte{}}
	l.ctx, l.fail = context.WithCancelCause(c.ctx)
	c.links[to] = l
	c.dials++
	// The first message ranks the connection. An empty outbox has room for it.
	_ = l.outbox.put(0, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(c.life)), uint64(c.dials)))
	c.running.Go(func() {
		conn, err := c.network.Dial(l.ctx, to, c.purpose)
		if err != nil {
			l.fail(err)
			return
		}
		defer CloseWith(l.ctx, conn)()
		c.running.Go(func() { l.fail(c.readReplies(l, conn)) })
		l.fail(l.outbox.drain(l.ctx, conn))
	})
	return l
}

func (c *Caller) readReplies(l *link, conn net.Conn) error {
	for r := bufio.NewReader(conn); ; {
		id, body, err := readMessage(r)
		if err != nil {
			return err
		}
		c.mu.Lock()
		if reply, awaited := l.waiting[id]; awaited {
			delete(l.waiting, id)
			reply <- body
		}
		c.mu.Unlock()
	}
}
