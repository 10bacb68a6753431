package api

import (
	"context"
	"math"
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
	header     wire.Request
	request    wire.FetchRequest
	maxBytes   int64
	partitions []*partition.Partition // nil where there is none
	absent     []error                // why, in the same order
	results    []wire.FetchResult
	missing    int64 // bytes still wanted after the last read

	// Made when the connection first has to wait.
	watcher *partition.Watcher
	timer   *time.Timer
	resume  server.Deferred
}

func (s *session) fetch(req wire.Request, out *wire.Response) (server.Deferred, error) {
	p := &s.polling
	if err := p.request.Decode(req); err != nil {
		return nil, err
	}
	if epoch := p.request.SessionEpoch; epoch != 0 && epoch != -1 {
		out.Fetch(req, kerr.FetchSessionIDNotFound.Code, false, nil)
		return nil, nil
	}
	p.header, p.header.Body = req, nil
	p.maxBytes = min(int64(p.request.MaxBytes), s.Settings.MaxFetchBytes)
	p.partitions, p.absent = p.partitions[:0], p.absent[:0]
	for _, wanted := range p.request.Partitions {
		found, err := s.Partitions.Get(wanted.Topic, wanted.Partition)
		p.partitions, p.absent = append(p.partitions, found), append(p.absent, err)
	}
	if p.read() || p.request.MaxWaitMillis <= 0 || len(p.partitions) == 0 {
		p.reply(out)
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

// read fills results, and reports whether they are worth sending without a further wait.
func (p *poll) read() (enough bool) {
	p.results = p.results[:0]
	p.missing = min(int64(p.request.MinBytes), p.maxBytes)
	var taken int64
	for i, wanted := range p.request.Partitions {
		var slice seglog.Slice
		var bounds partition.Bounds
		var diverged *wire.EpochEnd
		err := p.absent[i]
		if found := p.partitions[i]; found != nil {
			consumer := partition.Consumer{LeaderEpoch: wanted.CurrentLeaderEpoch, ReadCommitted: p.request.ReadCommitted}
			consumer.AnyReplica = p.header.Version >= firstAnyReplicaVersion
			if shared, is := found.Diverged(consumer, wanted.LastFetchedEpoch, wanted.Offset); is {
				diverged, bounds = new(wire.EpochEnd(shared)), found.Bounds()
			} else {
				// The first batch goes out whatever its size, or its consumer would be stuck.
				slice, bounds, err = found.Read(consumer, wanted.Offset, min(int64(wanted.MaxBytes), p.maxBytes-taken), taken == 0)
			}
		}
		if err != nil {
			bounds = partition.Bounds{Start: -1, LastStable: -1, HighWatermark: -1}
		}
		p.results = append(p.results, wire.FetchResult{
			TopicPartition: wanted.TopicPartition, ErrorCode: refusal.Code(err), Records: slice.Span, Diverged: diverged,
			HighWatermark: bounds.HighWatermark, LastStableOffset: bounds.LastStable, LogStartOffset: bounds.Start,
		})
		taken += slice.Span.Len()
		p.missing -= max(slice.Span.Len(), min(slice.Backlog, int64(wanted.MaxBytes)))
		// Waiting adds nothing to a read that stops at the end of a sealed segment.
		enough = enough || err != nil || diverged != nil || slice.Backlog == math.MaxInt64
	}
	return enough || p.missing <= 0
}

// await reads again whenever enough may have arrived, and pins no segment in between.
func (p *poll) await(ctx context.Context, out *wire.Response) {
	defer p.timer.Stop()
	defer p.watcher.Stop()
	for i, found := range p.partitions {
		p.watcher.Watch(found, p.results[i].HighWatermark)
	}
	for expired := false; ; p.release() {
		select {
		case <-p.watcher.Ready(p.missing):
		case <-p.timer.C:
			expired = true
		case <-ctx.Done():
			return
		}
		p.watcher.Recount()
		if p.read() || expired {
			p.reply(out)
			return
		}
	}
}

func (p *poll) reply(out *wire.Response) { out.Fetch(p.header, 0, p.request.ReadCommitted, p.results) }

func (p *poll) release() {
	for i := range p.results {
		p.results[i].Records.Release()
		p.results[i].Records = vfs.Span{}
	}
}
