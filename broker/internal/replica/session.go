package replica

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	// maxPartitionBytes keeps a partition that is catching up from holding up the others.
	maxPartitionBytes = 1 << 20
	// frameBytes is where a frame is closed, so that the follower's buffer stays in its cache.
	frameBytes = 2 << 20
)

// session is a leader's end of one follower's connection. One goroutine takes
// the fetches and another sends the answers, so that an acknowledgement never
// waits behind records on their way out.
type session struct {
	*Replicator
	stop            context.CancelFunc
	metadataChanged chan struct{}
	due             *mailbox[*fed]

	mu       sync.Mutex // taken before a partition's
	follower controller.Life
	fetches  map[controller.PartitionID]*fed
}

// fed is one partition's standing fetch.
type fed struct {
	fetch
	// feed is nil while this node does not know that it leads in the fetch's epoch.
	feed *partition.Feed
}

func (r *Replicator) serveFollower(ctx context.Context, from int32, conn net.Conn) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer peer.CloseWith(ctx, conn)()
	s := &session{
		Replicator: r, stop: stop, metadataChanged: make(chan struct{}, 1), due: newMailbox[*fed](),
		follower: controller.Life{ID: from}, fetches: map[controller.PartitionID]*fed{},
	}
	r.mu.Lock()
	if earlier := r.sessions[from]; earlier != nil {
		earlier.stop()
	}
	r.sessions[from] = s
	r.mu.Unlock()

	var sending sync.WaitGroup
	sending.Go(func() {
		defer stop()
		s.sendAnswers(ctx, conn)
	})
	if err := s.takeFetches(conn); err != nil {
		r.Logger.Warn("dropping the connection of a follower", "follower", from, "cause", err)
	}
	stop()
	sending.Wait()
	for id := range s.fetches {
		s.drop(id)
	}
}

// takeFetches returns an error only for what a sound follower never sends.
func (s *session) takeFetches(conn net.Conn) error {
	in := bufio.NewReaderSize(peer.LimitSilence(conn, silenceLimit), readBufferBytes)
	var frame []byte
	var fetches []fetch
	for {
		var brokerEpoch int64
		var err error
		if frame, err = peer.ReadFrame(in, frame, maxFetchFrameBytes); err != nil {
			return nil //nolint:nilerr // The connection has ended.
		}
		if brokerEpoch, fetches, err = readFetches(frame, fetches); err != nil {
			return err
		}
		if err := s.take(brokerEpoch, fetches); err != nil {
			return err
		}
	}
}

func (s *session) take(brokerEpoch int64, fetches []fetch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.follower.Epoch = brokerEpoch
	for _, f := range fetches {
		standing := s.fetches[f.id]
		if standing != nil && standing.at.LeaderEpoch != f.at.LeaderEpoch {
			s.drop(f.id)
			standing = nil
		}
		if f.at.LeaderEpoch == forget {
			continue
		}
		if standing == nil {
			standing = new(fed)
			s.fetches[f.id] = standing
		}
		standing.fetch = f
		s.deliver(standing)
	}
	if len(s.fetches) > 2*controller.MaxPartitions {
		return fmt.Errorf("it fetches %d partitions", len(s.fetches))
	}
	return nil
}

// deliver hands a fetch to its partition, if this node leads that. It needs mu.
func (s *session) deliver(f *fed) {
	if f.feed == nil {
		if p := s.Partitions.ByID(f.id); p != nil {
			f.feed = p.Feed(s.follower, f.at.LeaderEpoch, func() { s.due.add(f) })
		}
	}
	if f.feed != nil && f.doubts {
		f.feed.Doubt(f.at.End)
	}
	if f.feed != nil && f.feed.Fetch(f.at) {
		s.due.add(f)
	}
}

// drop needs mu.
func (s *session) drop(id controller.PartitionID) {
	if f := s.fetches[id]; f.feed != nil {
		f.feed.Close()
		f.feed = nil
	}
	delete(s.fetches, id)
}

func (s *session) sendAnswers(ctx context.Context, conn net.Conn) {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	out := outbox{writer: wire.NewWriter(conn, s.Settings.Sendfile, &s.Sent)}
	var due []*fed
	for {
		idle := false
		select {
		case <-s.due.ready:
		case <-s.metadataChanged:
			s.revisit(func(f *fed) {
				if f.feed == nil {
					s.deliver(f)
				}
			})
		case <-ticker.C:
			idle = true
			s.revisit(s.due.add)
		case <-ctx.Done():
			return
		}
		due = s.due.take(due)
		for _, f := range due {
			s.answer(f, idle, &out)
			if out.recordBytes >= frameBytes && out.send() != nil {
				return
			}
		}
		if (idle || len(out.answers) > 0) && out.send() != nil {
			return
		}
	}
}

func (s *session) revisit(visit func(*fed)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.fetches {
		visit(f)
	}
}

func (s *session) answer(f *fed, idle bool, out *outbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.feed == nil {
		return
	}
	if update, records, found := f.feed.Next(maxPartitionBytes, idle); found {
		out.answers = append(out.answers, answer{f.id, update, int32(records.Len())})
		out.spans = append(out.spans, records)
		out.recordBytes += records.Len()
	}
}

// outbox gathers answers into a frame, whose records leave as a consumer's do.
type outbox struct {
	writer      *wire.Writer
	answers     []answer
	spans       []vfs.Span
	recordBytes int64
	head        []byte
	response    wire.Response
}

func (o *outbox) send() error {
	o.head = appendAnswers(o.head[:0], o.answers)
	o.response.Frame(o.head, o.spans)
	clear(o.spans)
	o.answers, o.spans, o.recordBytes = o.answers[:0], o.spans[:0], 0
	return o.writer.Send(&o.response)
}
