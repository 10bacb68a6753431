package peer

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"sync"
)

// maxOpenCalls is how many calls of one connection may be unanswered before reading stops.
const maxOpenCalls = 4096

// Responder begins a call, without waiting for the network or a timer, and
// returns the rest of it, which runs beside other calls and gives the reply.
// An error ends the connection.
type Responder func(request []byte) (finish func(context.Context) []byte, err error)

// callerOrder keeps one node's calls in order, by ending each of its connections when a later one appears.
type callerOrder struct {
	mu     sync.Mutex
	latest []byte // the rank that a connection's first message gives
}

// begin does nothing, and returns nil, for a connection that has been replaced.
func (o *callerOrder) begin(rank, request []byte, respond Responder) (func(context.Context) []byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if bytes.Compare(rank, o.latest) < 0 {
		return nil, nil
	}
	o.latest = rank
	return respond(request)
}

// Respond serves the calls of other nodes' Callers, as Serve does connections.
func (n *Network) Respond(purpose Purpose, respond Responder) (stop func()) {
	orders := map[int32]*callerOrder{}
	for _, id := range n.Others() {
		orders[id] = &callerOrder{}
	}
	return n.Serve(purpose, func(ctx context.Context, from int32, conn net.Conn) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer CloseWith(ctx, conn)()
		replies, slots := newOutbox(), make(chan struct{}, maxOpenCalls)
		running.Go(func() {
			_ = replies.drain(ctx, conn)
			cancel()
		})
		r := bufio.NewReader(conn)
		_, rank, err := readMessage(r)
		if err != nil {
			return
		}
		for {
			id, request, err := readMessage(r)
			if err != nil {
				return
			}
			finish, err := orders[from].begin(rank, request, respond)
			if err != nil {
				n.config.Logger.Warn("refused a peer's call", "from", from, "cause", err)
			}
			if finish == nil {
				return
			}
			slots <- struct{}{}
			running.Go(func() {
				if replies.put(id, finish(ctx)) != nil {
					cancel()
				}
				<-slots
			})
		}
	})
}
