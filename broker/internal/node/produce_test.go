package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestProduceRefusals(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, configs{"max.message.bytes": "1000"})
	good := batchtest.Encode(values("a", "b"))
	changed := func(change func(*kmsg.RecordBatch)) []byte {
		b := values("a", "b")
		change(&b)
		return batchtest.Encode(b)
	}
	for name, bad := range map[string]struct {
		records []byte
		want    error
	}{
		"no batch":            {[]byte{}, kerr.InvalidRecord},
		"two batches":         {slices.Concat(good, good), kerr.InvalidRecord},
		"cut short":           {good[:len(good)-1], kerr.InvalidRecord},
		"checksum":            {append(slices.Clone(good[:len(good)-1]), '!'), kerr.CorruptMessage},
		"too large":           {batchtest.Encode(values(strings.Repeat("x", 1000))), kerr.MessageTooLarge},
		"old format":          {changed(func(b *kmsg.RecordBatch) { b.Magic = 1 }), kerr.InvalidRecord},
		"base offset":         {changed(func(b *kmsg.RecordBatch) { b.FirstOffset = 1 }), kerr.InvalidRecord},
		"control":             {changed(func(b *kmsg.RecordBatch) { b.Attributes = 0x20 }), kerr.InvalidRecord},
		"count against delta": {changed(func(b *kmsg.RecordBatch) { b.NumRecords = 1 }), kerr.InvalidRecord},
		"surplus record":      {changed(func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 1, 0 }), kerr.InvalidRecord},
		"missing record":      {changed(func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 3, 2 }), kerr.InvalidRecord},
		"no sequence":         {changed(func(b *kmsg.RecordBatch) { b.ProducerID = 5 }), kerr.InvalidRecord},
		"future":              {changed(func(b *kmsg.RecordBatch) { b.FirstTimestamp += 2 * time.Hour.Milliseconds() }), kerr.InvalidTimestamp},
	} {
		wantCode(t, name, c.tryProduce(produceOf(topic, bad.records)).ErrorCode, bad.want)
	}
	twoAcks, oldZstd := produceOf(topic, good), produceOf(topic, batchtest.Encode(batchtest.Compressed(kgo.ZstdCompression(), values("a"))))
	twoAcks.Acks, oldZstd.Version = 2, 6
	wantCode(t, "acks=2", c.tryProduce(twoAcks).ErrorCode, kerr.InvalidRequiredAcks)
	wantCode(t, "zstd in version 6", c.tryProduce(oldZstd).ErrorCode, kerr.UnsupportedCompressionType)
	wantCode(t, "no topic", c.tryProduce(produceOf(freshName(), good)).ErrorCode, kerr.UnknownTopicOrPartition)
	narrow := c.create(1, configs{"segment.bytes": "1048576", "max.message.bytes": "5000000"})
	wide := batchtest.Encode(values(strings.Repeat("x", 1<<20)))
	wantCode(t, "larger than a segment", c.tryProduce(produceOf(narrow, wide)).ErrorCode, kerr.RecordListTooLarge)
	if offset := c.produce(topic, values("a")); offset != 0 {
		t.Errorf("refused batches took %d offsets", offset)
	}
}

func TestAcksZeroGetsNoReplyAndAFailureDisconnects(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, nil)
	req := produceOf(topic, batchtest.Encode(values("a")))
	req.Acks = 0
	c.send(req)
	c.received++
	if offset := c.produce(topic, values("b")); offset != 1 {
		t.Errorf("the next batch got offset %d", offset)
	}
	req.Topics[0].Topic = freshName()
	c.send(req)
	c.wantClosed("acks=0 to no topic")
}

func TestMinInSyncReplicasIsCappedByTheReplicationFactor(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, configs{"min.insync.replicas": "2"})
	wantCode(t, "acks=all", c.tryProduce(produceOf(topic, batchtest.Encode(values("a")))).ErrorCode, nil)
}

func TestLogAppendTime(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, configs{"message.timestamp.type": "LogAppendTime"})
	stamped := c.tryProduce(produceOf(topic, batchtest.Encode(batchtest.Values(5, "a")))).LogAppendTime
	stored := batchtest.Decode(c.fetch(fetchOf(topic, 0))[0].RecordBatches)[0]
	if found := c.listOffset(topic, 6); stamped <= 5 || stored.MaxTimestamp != stamped || found.Timestamp != stamped {
		t.Errorf("acknowledged at %d, stored at %d, found at %d", stamped, stored.MaxTimestamp, found.Timestamp)
	}
	claiming, plain := values("a"), c.create(1, nil)
	claiming.Attributes = 0x08
	wantCode(t, "a batch that claims the broker's stamp", c.tryProduce(produceOf(topic, batchtest.Encode(claiming))).ErrorCode, kerr.InvalidTimestamp)
	c.produce(plain, claiming)
	if stored := batchtest.Decode(c.fetch(fetchOf(plain, 0))[0].RecordBatches)[0]; stored.Attributes != 0 {
		t.Errorf("a CreateTime topic kept the attributes %b", stored.Attributes)
	}
}

func TestUnknownProducerMayBeginAtAnySequence(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, nil)
	for _, log := range []string{"empty log", "log with records"} {
		b := batchtest.From(c.producerID(), 0, 7, values("a"))
		wantCode(t, log, c.tryProduce(produceOf(topic, batchtest.Encode(b))).ErrorCode, nil)
		c.produce(topic, values("b"))
	}
}
