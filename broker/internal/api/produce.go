package api

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	firstProduceVersion     = 3
	firstZstdProduceVersion = 7

	// Kafka syncs within the append, out of reach of the request's timeout, so
	// clients with a very short timeout still expect to be acknowledged.
	minSyncWait = 30 * time.Second
	maxSyncWait = wire.IdleTimeout / 2
)

// production is the memory that a connection's Produce requests reuse.
type production struct {
	request wire.ProduceRequest
	results []wire.ProduceResult
}

// unsynced is a result that stands only once its partition has synced.
type unsynced struct {
	result    int
	partition *partition.Partition
	offset    int64
}

func (s *session) produce(req wire.Request, out *wire.Response) (server.Deferred, error) {
	if req.Version < firstProduceVersion {
		return nil, unsupportedVersion(req)
	}
	request := &s.producing.request
	if err := request.Decode(req); err != nil {
		return nil, err
	}
	results, waits := s.appendAll(request, req.Version >= firstZstdProduceVersion)
	switch {
	case request.Acks == 0:
		return nil, firstFailure(results)
	case len(waits) == 0:
		out.Produce(req, results)
		return nil, nil
	default:
		timeout := min(max(time.Duration(request.TimeoutMillis)*time.Millisecond, minSyncWait), maxSyncWait)
		req.Body = nil
		return replyOnceSynced(req, slices.Clone(results), waits, time.Now().Add(timeout)), nil
	}
}

// appendAll waits for no sync, so that those of all the partitions run side by side.
func (s *session) appendAll(request *wire.ProduceRequest, allowZstd bool) (results []wire.ProduceResult, waits []unsynced) {
	results = s.producing.results[:0]
	nowMillis := s.Wall().UnixMilli()
	for i := range request.Partitions {
		data := &request.Partitions[i]
		var receipt partition.Receipt
		p, err := s.Partitions.Get(data.Topic, data.Partition)
		if request.Acks < -1 || request.Acks > 1 {
			err = kerr.InvalidRequiredAcks
		}
		if err == nil {
			receipt, err = p.Append(data.Records, allowZstd, nowMillis)
		}
		data.Records = nil
		if err != nil {
			results = append(results, failedProduce(data.TopicPartition, err))
			continue
		}
		if receipt.SyncOffset > 0 {
			waits = append(waits, unsynced{i, p, receipt.SyncOffset})
		}
		results = append(results, wire.ProduceResult{
			TopicPartition: data.TopicPartition, BaseOffset: receipt.BaseOffset,
			LogAppendTime: receipt.LogAppendTime, LogStartOffset: receipt.StartOffset,
		})
	}
	s.producing.results = results
	return results, waits
}

func replyOnceSynced(req wire.Request, results []wire.ProduceResult, waits []unsynced, deadline time.Time) server.Deferred {
	return func(ctx context.Context, out *wire.Response) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		for _, w := range waits {
			if err := w.partition.AwaitSync(ctx, w.offset); err != nil {
				results[w.result] = failedProduce(results[w.result].TopicPartition, err)
			}
		}
		out.Produce(req, results)
	}
}

func failedProduce(tp wire.TopicPartition, err error) wire.ProduceResult {
	return wire.ProduceResult{
		TopicPartition: tp, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err),
		BaseOffset: -1, LogAppendTime: -1, LogStartOffset: -1,
	}
}

// firstFailure closes the connection, which is the only way to tell a producer that wants no replies.
func firstFailure(results []wire.ProduceResult) error {
	for _, r := range results {
		if r.ErrorCode != 0 {
			return fmt.Errorf("a write with acks=0 to partition %d of %.249q failed: %s", r.Partition, r.Topic, *r.ErrorMessage)
		}
	}
	return nil
}
