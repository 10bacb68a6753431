package api

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// maxPollWait ends a long poll well before its connection would count as idle.
const maxPollWait = wire.IdleTimeout / 2

const firstAnyReplicaVersion = 11

// poll is a connection's Fetch in progress. Nothing overlaps a Fetch, so one is enough.
type poll struct {
	node     *Service
	sessions *fetchSessions
	header   wire.Request
	request  wire.FetchRequest
	maxBytes int64
	session  *fetchSession          // nil if the request has to name all its partitions
	replicas []*partition.Partition // of those, in their order; nil where there is none

	// The last read.
	results []wire.FetchResult
	aborted []wire.AbortedTransaction // the memory of the results' lists
	taken   int64
	missing int64 // bytes still wanted
	urgent  bool  // a wait would add nothing, or would delay an error

	// Made when the connection first has to wait.
	watcher *partition.Watcher
	timer   *time.Timer
	resume  server.Deferred
}

func (f *fetchSessions) fetch(s *session, req wire.Request, out *wire.Response) (_ server.Deferred, err error) {
	p := &s.polling
	if err := p.request.Decode(req); err != nil {
		return nil, err
	}
	if p.session, err = f.begin(s.Service, &p.request, req.Version); err != nil {
		out.Fetch(req, wire.FetchReply{ErrorCode: refusal.Code(err)})
		return nil, nil
	}
	req.ClientID, req.Body = nil, nil
	p.node, p.sessions, p.header = s.Service, f, req
	p.maxBytes = min(int64(p.request.MaxBytes), s.Settings.MaxFetchBytes)
	p.replicas = slices.Grow(p.replicas[:0], len(p.request.Partitions))[:len(p.request.Partitions)]
	clear(p.replicas)
	if p.read() || p.request.MaxWaitMillis <= 0 || p.namesNothing() {
		p.reply(out)
		p.leaveSession()
		return nil, nil
	}
	p.release()
	wait := min(time.Duration(p.request.MaxWaitMillis)*time.Millisecond, maxPollWait)
	if p.watcher == nil {
		p.watcher, p.timer, p.resume = partition.NewWatcher(), time.NewTimer(wait), p.await
	}
	p.timer.Reset(wait)
	return p.resume, nil
}

func (p *poll) namesNothing() bool {
	if p.session != nil {
		return p.session.Value.roster.Size() == 0
	}
	return len(p.request.Partitions) == 0
}

// await reads again whenever enough may have arrived, and pins no segment in between.
func (p *poll) await(ctx context.Context, out *wire.Response) {
	defer p.timer.Stop()
	defer p.leaveSession()
	watcher := p.watcher
	if p.session != nil {
		watcher = p.session.Value.watcher
	} else {
		defer watcher.Stop()
		for i, replica := range p.replicas {
			watcher.Watch(replica, p.results[i].HighWatermark)
		}
	}
	for expired := false; ; p.release() {
		select {
		case <-watcher.Ready(p.missing):
		case <-p.timer.C:
			expired = true
		case <-ctx.Done():
			return
		}
		if p.read() || expired {
			p.reply(out)
			return
		}
	}
}

// read fills results, and reports whether they are worth sending without a further wait.
func (p *poll) read() (enough bool) {
	p.results, p.aborted = p.results[:0], p.aborted[:0]
	p.taken, p.missing, p.urgent = 0, min(int64(p.request.MinBytes), p.maxBytes), false
	if p.session != nil {
		p.readDue(p.session.Value)
	} else {
		p.readNamed()
	}
	return p.urgent || p.missing <= 0
}

func (p *poll) readNamed() {
	if p.watcher != nil {
		p.watcher.Recount()
	}
	for i := range p.request.Partitions {
		wanted := &p.request.Partitions[i]
		if replica, err := p.find(wanted, p.replicas[i]); err != nil {
			p.fail(wanted, err)
		} else {
			p.replicas[i] = replica
			p.readReplica(wanted, replica)
		}
	}
}

func (p *poll) readDue(s *subscription) {
	s.watcher.Recount()
	for _, m := range s.roster.Due() {
		replica, err := p.find(&m.Wanted, m.Source.replica)
		if replica != m.Source.replica {
			s.follow(m, replica)
		}
		if err != nil {
			p.fail(&m.Wanted, err)
		} else {
			p.readReplica(&m.Wanted, replica)
		}
	}
}

// find keeps to a known replica while it is in service. After that its name may be another topic's.
func (p *poll) find(wanted *wire.FetchPartition, known *partition.Partition) (*partition.Partition, error) {
	if known != nil && known.Err() == nil {
		return known, nil
	}
	replica, _, err := p.node.locate(&wanted.TopicPartition, p.header.Version)
	return replica, err
}

func (p *poll) readReplica(wanted *wire.FetchPartition, replica *partition.Partition) {
	consumer := partition.Consumer{
		LeaderEpoch: wanted.CurrentLeaderEpoch, ReadCommitted: p.request.ReadCommitted, AnyReplica: p.header.Version >= firstAnyReplicaVersion,
	}
	if shared, diverged := replica.Diverged(consumer, wanted.LastFetchedEpoch, wanted.Offset); diverged {
		p.add(wanted, replica.Bounds()).Diverged, p.urgent = new(wire.EpochEnd(shared)), true
		return
	}
	// The first batch goes out whatever its size, or its consumer would be stuck.
	slice, bounds, err := replica.Read(consumer, wanted.Offset, min(int64(wanted.MaxBytes), p.maxBytes-p.taken), p.taken == 0)
	if err != nil {
		p.fail(wanted, err)
		return
	}
	result := p.add(wanted, bounds)
	result.Records, result.Aborted = slice.Span, p.abortedIn(&slice)
	p.taken += slice.Span.Len()
	p.missing -= max(slice.Span.Len(), min(slice.Backlog, int64(wanted.MaxBytes)))
	// Waiting adds nothing to a read that stops at the end of a sealed segment.
	p.urgent = p.urgent || slice.Backlog == math.MaxInt64
}

func (p *poll) abortedIn(slice *seglog.Slice) []wire.AbortedTransaction {
	first := len(p.aborted)
	for _, t := range slice.Aborted {
		p.aborted = append(p.aborted, wire.AbortedTransaction{ProducerID: t.ProducerID, FirstOffset: t.FirstOffset})
	}
	return p.aborted[first:]
}

func (p *poll) add(wanted *wire.FetchPartition, bounds partition.Bounds) *wire.FetchResult {
	p.results = append(p.results, wire.FetchResult{
		TopicPartition: wanted.TopicPartition,
		HighWatermark:  bounds.HighWatermark, LastStableOffset: bounds.LastStable, LogStartOffset: bounds.Start,
	})
	return &p.results[len(p.results)-1]
}

func (p *poll) fail(wanted *wire.FetchPartition, err error) {
	result := p.add(wanted, partition.Bounds{Start: -1, LastStable: -1, HighWatermark: -1})
	result.ErrorCode, p.urgent = refusal.Code(err), true
	switch {
	case p.header.Version < wire.FirstFetchHintVersion:
	case errors.Is(err, kerr.NotLeaderForPartition):
		result.Leader = p.node.otherLeader(wanted.TopicPartition)
	case errors.Is(err, kerr.FencedLeaderEpoch):
		result.Leader = p.node.leaderOf(wanted.TopicPartition)
	}
}

func (p *poll) reply(out *wire.Response) {
	reply := wire.FetchReply{ReadCommitted: p.request.ReadCommitted, Results: p.results}
	if p.session != nil && !p.namesNothing() {
		reply.SessionID, reply.Results = p.session.ID, p.session.Value.roster.Answer(p.results)
	}
	out.Fetch(p.header, reply)
}

func (p *poll) leaveSession() {
	if p.session != nil {
		p.sessions.release(p.session)
		p.session = nil
	}
}

func (p *poll) release() {
	for i := range p.results {
		p.results[i].Records.Release()
		p.results[i].Records = vfs.Span{}
	}
}
