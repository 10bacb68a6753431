package batch

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

var rules = Rules{MaxBytes: 1 << 20, AllowZstd: true, NowMillis: 5000, MaxBeforeMillis: math.MaxInt64, MaxAfterMillis: 1000}

func with(codec kgo.CompressionCodec) func(kmsg.RecordBatch) kmsg.RecordBatch {
	return func(b kmsg.RecordBatch) kmsg.RecordBatch { return batchtest.Compressed(codec, b) }
}

var codecs = map[string]func(kmsg.RecordBatch) kmsg.RecordBatch{
	"none":   func(b kmsg.RecordBatch) kmsg.RecordBatch { return b },
	"gzip":   with(kgo.GzipCompression()),
	"snappy": with(kgo.SnappyCompression()),
	"lz4":    with(kgo.Lz4Compression()),
	"zstd":   with(kgo.ZstdCompression()),
	"snappy stream": func(b kmsg.RecordBatch) kmsg.RecordBatch {
		b.Records, b.Attributes = xerial.Encode(nil, b.Records), b.Attributes|int16(Snappy)
		return b
	},
}

func sample() kmsg.RecordBatch {
	return batchtest.Of(
		batchtest.Record{Timestamp: 100, Value: "a"},
		batchtest.Record{Timestamp: 300, Value: strings.Repeat("b", 100_000)},
		batchtest.Record{Timestamp: 200},
	)
}

func TestAdmitLooksInsideEveryCodec(t *testing.T) {
	cases := []struct {
		name   string
		change func(*kmsg.RecordBatch)
		want   error
	}{
		{"good", func(*kmsg.RecordBatch) {}, nil},
		{"fewer records than counted", func(b *kmsg.RecordBatch) { b.NumRecords++; b.LastOffsetDelta++ }, kerr.InvalidRecord},
		{"more records than counted", func(b *kmsg.RecordBatch) { b.NumRecords--; b.LastOffsetDelta-- }, kerr.InvalidRecord},
		{"last record cut short", func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-1] }, kerr.InvalidRecord},
		{"wrong record length", func(b *kmsg.RecordBatch) { b.Records[0] += 2 }, kerr.InvalidRecord},
		{"wrong offset delta", func(b *kmsg.RecordBatch) { b.Records[3] = 2 }, kerr.InvalidRecord},
		{"in the future", func(b *kmsg.RecordBatch) { b.FirstTimestamp = 5900 }, kerr.InvalidTimestamp},
		{"transactional without a producer", func(b *kmsg.RecordBatch) { b.Attributes = transactionalBit }, kerr.InvalidRecord},
		{"transactional", func(b *kmsg.RecordBatch) { b.Attributes, b.ProducerID, b.FirstSequence = transactionalBit, 1, 0 }, nil},
	}
	inspector := NewInspector(MaxInflatedBytes)
	for codec, compress := range codecs {
		for _, c := range cases {
			b := sample()
			c.change(&b)
			data := batchtest.Encode(compress(b))
			sent := slices.Clone(data)
			if _, err := inspector.Admit(data, rules); !errors.Is(err, c.want) {
				t.Errorf("%s, %s: got %v, want %v", codec, c.name, err, c.want)
			}
			if !bytes.Equal(data, sent) {
				t.Errorf("%s, %s: the batch was changed", codec, c.name)
			}
		}
	}
}

func TestAdmitBoundsDecompression(t *testing.T) {
	inspector := NewInspector(90_000)
	for codec, compress := range codecs {
		if _, err := inspector.Admit(batchtest.Encode(compress(sample())), rules); codec != "none" && !errors.Is(err, kerr.MessageTooLarge) {
			t.Errorf("%s: got %v for a batch that inflates past the limit", codec, err)
		}
	}
}

func TestAdmitCorrectsTimestamps(t *testing.T) {
	for logAppendTime, want := range map[bool]int64{false: 300, true: rules.NowMillis} {
		unset, r := sample(), rules
		unset.MaxTimestamp, r.LogAppendTime = -1, logAppendTime
		admitted, err := NewInspector(MaxInflatedBytes).Admit(batchtest.Encode(unset), r)
		if err != nil {
			t.Fatal(err)
		}
		got := batchtest.Decode(admitted)[0]
		if got.MaxTimestamp != want || (got.Attributes&logAppendTimeBit != 0) != logAppendTime {
			t.Errorf("LogAppendTime %v: max timestamp %d, attributes %b", logAppendTime, got.MaxTimestamp, got.Attributes)
		}
	}
}

func TestAdmitStoresInTheTopicsCodec(t *testing.T) {
	inspector := NewInspector(MaxInflatedBytes)
	for name, compress := range codecs {
		for codec := Uncompressed; codec <= Zstd; codec++ {
			r, sent := rules, batchtest.Encode(compress(batchtest.From(7, 1, 5, sample())))
			r.Recompress, r.Codec = true, codec
			stored, err := inspector.Admit(sent, r)
			if err != nil {
				t.Fatalf("%s to %d: %v", name, codec, err)
			}
			if inPlace := &stored[0] == &sent[0]; stored.Codec() != codec || inPlace != (Batch(sent).Codec() == codec) || stored.BaseSequence() != 5 {
				t.Errorf("%s to %d: codec %d, in place %v, sequence %d", name, codec, stored.Codec(), inPlace, stored.BaseSequence())
			}
			fetched := &kmsg.FetchResponseTopicPartition{RecordBatches: stored}
			read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, fetched, kgo.DefaultDecompressor(), nil)
			if read.Err != nil || len(read.Records) != 3 || string(read.Records[1].Value) != strings.Repeat("b", 100_000) {
				t.Errorf("%s to %d: a consumer read %d records: %v", name, codec, len(read.Records), read.Err)
			}
		}
	}
	small := rules
	small.Recompress, small.MaxBytes = true, 50_000
	if _, err := inspector.Admit(batchtest.Encode(codecs["gzip"](sample())), small); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("got %v for a batch that is too large once stored plain", err)
	}
}

func TestAdmitBlamesRecords(t *testing.T) {
	keyless, keyed, late := kmsg.Record{}, kmsg.Record{Key: []byte{}}, kmsg.Record{Key: []byte("k"), TimestampDelta64: 9000}
	for _, c := range []struct {
		records []kmsg.Record
		want    error
		blamed  []int32
	}{
		{[]kmsg.Record{keyed, keyed}, nil, nil},
		{[]kmsg.Record{keyless, keyed, keyless}, kerr.InvalidRecord, []int32{0, 2}},
		{[]kmsg.Record{keyed, keyless, late}, kerr.InvalidTimestamp, []int32{1, 2}},
	} {
		b := batchtest.Values(100, make([]string, len(c.records))...)
		b.Records = nil
		for i, record := range c.records {
			record.OffsetDelta = int32(i)
			record.Length = int32(len(record.AppendTo(nil)) - 1)
			b.Records = record.AppendTo(b.Records)
		}
		r := rules
		r.NeedKeys = true
		for codec, compress := range codecs {
			_, err := NewInspector(MaxInflatedBytes).Admit(batchtest.Encode(compress(b)), r)
			var blamed []int32
			for _, record := range refusal.Records(err) {
				blamed = append(blamed, record.Index)
			}
			if !errors.Is(err, c.want) || !slices.Equal(blamed, c.blamed) {
				t.Errorf("%s: got %v for records %v, want %v for %v", codec, err, blamed, c.want, c.blamed)
			}
		}
	}
}

func TestAdmitAllocatesNothing(t *testing.T) {
	inspector, data := NewInspector(MaxInflatedBytes), batchtest.Encode(sample())
	if allocs := testing.AllocsPerRun(10, func() { _, _ = inspector.Admit(data, rules) }); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// Whatever is admitted, a real consumer must be able to read.
func FuzzAdmit(f *testing.F) {
	for _, compress := range codecs {
		b := compress(batchtest.Values(100, "a", strings.Repeat("b", 200)))
		f.Add(b.Attributes, b.NumRecords, b.Records)
	}
	inspector := NewInspector(1 << 20)
	f.Fuzz(func(t *testing.T, attributes int16, count int32, records []byte) {
		b := batchtest.Values(100, "")
		b.Attributes, b.NumRecords, b.LastOffsetDelta, b.Records = attributes, count, count-1, records
		admitted, err := inspector.Admit(batchtest.Encode(b), rules)
		if err != nil {
			return
		}
		fetched := &kmsg.FetchResponseTopicPartition{RecordBatches: admitted}
		read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, fetched, kgo.DefaultDecompressor(), nil)
		if read.Err != nil || len(read.Records) != int(count) {
			t.Fatalf("admitted %d records, and a consumer read %d: %v", count, len(read.Records), read.Err)
		}
	})
}
