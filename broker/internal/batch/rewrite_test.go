package batch

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

func TestRewritingKeepsTheSurvivorsAsTheyWere(t *testing.T) {
	sent := batchtest.From(5, 2, 9, batchtest.Of(
		batchtest.Record{Timestamp: 500, Key: "a", Value: "1"}, batchtest.Record{Timestamp: 100, Key: "b", Tombstone: true},
		batchtest.Record{Timestamp: 300, Key: "c"}, batchtest.Record{Timestamp: 900, Key: "d", Value: "4"},
	))
	sent.FirstOffset = 40
	want := batchtest.RecordsOf(sent)[1:3]
	w := NewRewriter(NewInspector(MaxInflatedBytes))
	for _, original := range []Batch{
		batchtest.Encode(sent),
		batchtest.Encode(batchtest.Compressed(kgo.GzipCompression(), sent)), batchtest.Encode(batchtest.Compressed(kgo.SnappyCompression(), sent)),
		batchtest.Encode(batchtest.Compressed(kgo.Lz4Compression(), sent)), batchtest.Encode(batchtest.Compressed(kgo.ZstdCompression(), sent)),
	} {
		b, err := w.Sift(original, func(r Record) bool { return r.Offset == 41 || r.Offset == 42 })
		if err == nil {
			b, err = w.WithDeleteHorizon(b, 1<<40)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := batchtest.RecordsOf(batchtest.Decode(b)[0]); !slices.Equal(got, want) || b.Codec() != original.Codec() {
			t.Errorf("codec %d: got %+v in codec %d", original.Codec(), got, b.Codec())
		}
		if horizon, isSet := b.DeleteHorizon(); !isSet || horizon != 1<<40 || b.MaxTimestamp() != 300 {
			t.Errorf("codec %d: the horizon is %d, and the latest timestamp %d", original.Codec(), horizon, b.MaxTimestamp())
		}
		b, err = w.Sift(b, func(Record) bool { return false })
		if empty := batchtest.Decode(b)[0]; err != nil || len(b) != HeaderBytes || b.NextOffset() != 44 || empty.FirstSequence != 9 || recordsOf(t, b) != nil {
			t.Errorf("codec %d: emptied, it is %+v, %v", original.Codec(), empty, err)
		}
	}
}
