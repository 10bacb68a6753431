package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	firstProduceVersion     = 3
	firstZstdProduceVersion = 7

	// Kafka syncs within the append, out of reach of the request's timeout, so
	// clients with a very short timeout still expect to be acknowledged.
	minSyncWait    = 30 * time.Second
	maxProduceWait = wire.IdleTimeout / 2
)

// production is the memory that a connection's Produce requests reuse.
type production struct {
	request wire.ProduceRequest
	targets []target
	results []wire.ProduceResult
}

// target is where a batch goes, or why it goes nowhere.
type target struct {
	replica *partition.Partition
	topic   string
	guard   partition.Guard
	err     error
}

// waiting is a result that stands only once its batch is synced or replicated.
type waiting struct {
	result int
	partition.Pending
}

func (s *session) produce(req wire.Request, out *wire.Response) (server.Deferred, error) {
	if req.Version < firstProduceVersion {
		return nil, unsupportedVersion(req)
	}
	request := &s.producing.request
	if err := request.Decode(req); err != nil {
		return nil, err
	}
	targets := s.findTargets(request, req.Version)
	s.enroll(request, req.Version, targets)
	results, waits := s.appendAll(request, req.Version, targets)
	request.TransactionalID = nil // or it would keep the frame's memory
	switch {
	case request.Acks == 0:
		return nil, firstFailure(results)
	case len(waits) == 0:
		out.Produce(req, results)
		return nil, nil
	default:
		req.ClientID, req.Body = nil, nil
		return s.replyOnceSafe(req, slices.Clone(results), waits, time.Now(), settings.Millis(int64(request.TimeoutMillis))), nil
	}
}

func (s *session) findTargets(request *wire.ProduceRequest, version int16) []target {
	targets := s.producing.targets[:0]
	for i := range request.Partitions {
		var t target
		t.replica, t.topic, t.err = s.locate(&request.Partitions[i].TopicPartition, version)
		switch {
		case request.Acks < -1 || request.Acks > 1:
			t.err = kerr.InvalidRequiredAcks
		case controller.IsInternal(t.topic) && !errors.Is(t.err, kerr.UnknownTopicOrPartition):
			t.err = refusal.New(kerr.InvalidTopicException, "only the broker may write to %s", t.topic)
		}
		targets = append(targets, t)
	}
	s.producing.targets = targets
	return targets
}

// appendAll waits for nothing, so that all the partitions sync and replicate side by side.
func (s *session) appendAll(request *wire.ProduceRequest, version int16, targets []target) (results []wire.ProduceResult, waits []waiting) {
	results = s.producing.results[:0]
	terms := partition.Terms{
		AllInSync: request.Acks == -1, NowMillis: s.Wall().UnixMilli(),
		AllowZstd: version >= firstZstdProduceVersion, SecondProtocol: version >= firstAddingProduceVersion,
	}
	for i, t := range targets {
		data, receipt, err := &request.Partitions[i], partition.Receipt{}, t.err
		if err == nil {
			terms.Guard = t.guard
			receipt, err = t.replica.Append(data.Records, terms)
		}
		data.Records = nil
		if err != nil {
			results = append(results, s.failedProduce(data.TopicPartition, err))
			continue
		}
		if !receipt.Pending.None() {
			waits = append(waits, waiting{i, receipt.Pending})
		}
		results = append(results, wire.ProduceResult{
			TopicPartition: data.TopicPartition, BaseOffset: receipt.BaseOffset,
			LogAppendTime: receipt.LogAppendTime, LogStartOffset: receipt.StartOffset,
		})
	}
	s.producing.results = results
	return results, waits
}

func (s *session) replyOnceSafe(req wire.Request, results []wire.ProduceResult, waits []waiting, began time.Time, timeout time.Duration) server.Deferred {
	return func(ctx context.Context, out *wire.Response) {
		for _, w := range waits {
			patience := timeout
			if !w.Replicating() {
				patience = max(timeout, minSyncWait)
			}
			if err := w.Await(ctx, began.Add(min(patience, maxProduceWait))); err != nil {
				results[w.result] = s.failedProduce(results[w.result].TopicPartition, err)
			}
		}
		out.Produce(req, results)
	}
}

func (s *session) failedProduce(tp wire.TopicPartition, err error) wire.ProduceResult {
	result := wire.ProduceResult{
		TopicPartition: tp, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err), RecordErrors: refusal.Records(err),
		BaseOffset: -1, LogAppendTime: -1, LogStartOffset: -1,
	}
	if errors.Is(err, kerr.NotLeaderForPartition) {
		result.Leader = s.otherLeader(tp)
	}
	return result
}

// firstFailure closes the connection, which is the only way to tell a producer that wants no replies.
func firstFailure(results []wire.ProduceResult) error {
	for _, r := range results {
		if r.ErrorCode != 0 {
			topic := cmp.Or(r.Topic, controller.TopicID(r.TopicID).String())
			return fmt.Errorf("a write with acks=0 to partition %d of %.249q failed: %s", r.Partition, topic, *r.ErrorMessage)
		}
	}
	return nil
}
