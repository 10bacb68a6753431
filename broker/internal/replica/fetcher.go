package replica

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	// Redialling starts quickly, since a leader that has just started serves within moments.
	minRedial = 2 * time.Millisecond
	maxRedial = 100 * time.Millisecond

	readBufferBytes = 32 << 10
)

// fetcher follows one leader, for all partitions, on one connection.
type fetcher struct {
	*Replicator
	leader int32
	moved  *mailbox[*partition.Partition]
}

func (f *fetcher) run(ctx context.Context) {
	for pause := minRedial; ; pause = min(2*pause, maxRedial) {
		if conn, err := f.Network.Dial(ctx, f.leader, peer.Fetch); err == nil && f.follow(ctx, conn) {
			pause = minRedial
		}
		if !peer.Pause(ctx, pause) {
			return
		}
	}
}

// follow reports whether the connection was of any use.
func (f *fetcher) follow(ctx context.Context, conn net.Conn) bool {
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	defer peer.CloseWith(ctx, conn)()
	// The leader has forgotten the fetches of the last connection.
	for _, p := range f.Partitions.All() {
		if _, follows, _ := p.Position(f.leader); follows {
			f.moved.add(p)
		}
	}
	out := &asker{fetcher: f, conn: conn, turn: make(chan struct{}, 1)}
	sending.Go(func() {
		defer cancel()
		out.sendWhenDue(ctx)
	})
	return f.applyAnswers(conn, out)
}

// asker sends a connection's fetches. The goroutine that applies an answer sends
// those that follow from it, which spares each acknowledgement a wake-up.
type asker struct {
	*fetcher
	conn net.Conn
	// turn is held while sending, and guards the rest.
	turn           chan struct{}
	taken          []*partition.Partition
	fetches        []fetch
	payload, frame []byte
}

// sendWhenDue is for what moves at other times: a sync that ends, a new role, or the time to show life.
func (a *asker) sendWhenDue(ctx context.Context) {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for idle := true; a.send(idle) == nil; {
		select {
		case <-a.moved.ready:
			idle = false
		case <-ticker.C:
			idle = true
		case <-ctx.Done():
			return
		}
	}
}

func (a *asker) send(evenIfEmpty bool) error {
	a.turn <- struct{}{}
	defer func() { <-a.turn }()
	a.taken, a.fetches = a.moved.take(a.taken), a.fetches[:0]
	for _, p := range a.taken {
		if at, follows, ready := p.Position(a.leader); ready {
			a.fetches = append(a.fetches, fetch{p.ID, at, p.TakeDoubt()})
		} else if !follows {
			a.fetches = append(a.fetches, fetch{id: p.ID, at: partition.Position{LeaderEpoch: forget}})
		}
	}
	if !evenIfEmpty && len(a.fetches) == 0 {
		return nil
	}
	a.payload = appendFetches(a.payload[:0], a.Self.Epoch, a.fetches)
	a.frame = peer.AppendFrame(a.frame[:0], a.payload)
	_ = a.conn.SetWriteDeadline(time.Now().Add(silenceLimit))
	_, err := a.conn.Write(a.frame)
	return err
}

func (f *fetcher) applyAnswers(conn net.Conn, out *asker) (useful bool) {
	in := bufio.NewReaderSize(peer.LimitSilence(conn, silenceLimit), readBufferBytes)
	var frame, records []byte
	var answers []answer
	for {
		var err error
		if frame, err = peer.ReadFrame(in, frame, maxAnswerFrameBytes); err != nil {
			return useful
		}
		if answers, records, err = readAnswers(frame, answers); err != nil {
			f.Logger.Warn("dropping the connection to a leader", "leader", f.leader, "cause", err)
			return false
		}
		useful = true
		f.moved.expect()
		for i := range answers {
			a := &answers[i]
			if p := f.Partitions.ByID(a.id); p != nil {
				if err := p.Follow(f.leader, a.update, records[:a.recordBytes]); err != nil {
					f.Logger.Warn("a follower cannot take its leader's records", "cause", err)
					f.retryLater(p)
				}
			}
			records = records[a.recordBytes:]
		}
		if out.send(false) != nil {
			return useful
		}
	}
}

// retryAfter keeps a partition that cannot move from taking the others' bandwidth.
const retryAfter = time.Second

func (f *fetcher) retryLater(p *partition.Partition) {
	time.AfterFunc(retryAfter, func() { f.moved.add(p) })
}
