package coordinator

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
)

// load replays the log beyond the high watermark too: as long as this epoch lasts, all of it will be committed.
func (t *Term[M]) load() (err error) {
	var records []Record
	t.logEnd, err = t.shard.lead.Replay(t.ctx, func(b batch.Batch, stored []batch.Record) {
		if marker, ok := b.Marker(); ok {
			t.apply(markerEntry(b.BaseOffset(), marker, false))
			return
		}
		records = records[:0]
		for _, r := range stored {
			records = append(records, Record{r.Key, r.Value})
		}
		entry := Entry{Offset: b.BaseOffset(), Records: records, ProducerID: NoProducer}
		if b.Transactional() {
			entry.ProducerID = b.ProducerID()
		}
		if len(records) > 0 && !b.Control() {
			t.apply(entry)
		}
	})
	if err != nil {
		return err
	}
	t.Post(M.Loaded)
	return context.Cause(t.ctx)
}

func markerEntry(offset int64, marker batch.Marker, live bool) Entry {
	entry := Entry{Offset: offset, ProducerID: marker.ProducerID, Outcome: Aborted, Live: live}
	if marker.Commit {
		entry.Outcome = Committed
	}
	return entry
}

func (t *Term[M]) apply(entry Entry) {
	if err := t.machine.Apply(entry); err != nil {
		options := t.shard.options
		options.Logger.Error("skipped a coordinator's record", "topic", options.Topic, "partition", t.shard.index, "offset", entry.Offset, "cause", err)
	}
}

// write appends and applies the step's records. It needs mu.
func (t *Term[M]) write(tx Transaction) error {
	step := &t.step
	if len(step.Records) == 0 {
		return nil
	}
	records := make([]batch.Record, len(step.Records))
	for i, r := range step.Records {
		records[i] = batch.Record{Key: r.Key, Value: r.Value}
	}
	var b batch.Batch
	if tx.ProducerID == NoProducer {
		b = batch.Build(step.WallMillis, records)
	} else {
		b = batch.BuildTransactional(tx.ProducerID, tx.ProducerEpoch, step.WallMillis, records)
	}
	receipt, err := t.shard.lead.Append(b, partition.Terms{
		AllInSync: true, NowMillis: step.WallMillis, Guard: tx.Guard, SecondProtocol: tx.SecondProtocol,
	})
	switch {
	case err == nil:
	case tx.ProducerID == NoProducer || errors.Is(err, kerr.KafkaStorageError):
		t.end(err)
		return refusalFor(err)
	case errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.InvalidTxnState):
		return err
	default:
		return refusalFor(err)
	}
	t.logEnd = receipt.NextOffset
	t.apply(Entry{Offset: receipt.BaseOffset, Records: step.Records, ProducerID: tx.ProducerID, Live: true})
	return nil
}

func (t *Term[M]) mark(marker batch.Marker, raisesEpoch bool) (partition.Pending, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return partition.Pending{}, kerr.CoordinatorLoadInProgress
	}
	receipt, err := t.shard.lead.AppendMarker(marker, raisesEpoch)
	if errors.Is(err, kerr.KafkaStorageError) {
		t.end(err)
	}
	if err == nil && !receipt.Duplicate {
		t.logEnd = receipt.NextOffset
		t.apply(markerEntry(receipt.BaseOffset, marker, true))
		t.arm()
	}
	return receipt.Pending, err
}
