package batch

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

func recordsOf(t *testing.T, b Batch) (records []Record) {
	t.Helper()
	err := NewInspector(MaxInflatedBytes).Records(b, func(r Record) bool {
		records = append(records, Record{r.Offset, r.Timestamp, bytes.Clone(r.Key), bytes.Clone(r.Value)})
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestBuiltBatchesReadBack(t *testing.T) {
	want := []Record{{40, 7, []byte("k"), nil}, {41, 7, nil, []byte{}}, {42, 7, []byte{}, make([]byte, 300)}}
	b := BuildTransactional(5, 2, 7, want)
	b.Place(40, 0)
	if got := recordsOf(t, b); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	decoded := batchtest.Decode(b)[0]
	if decoded.ProducerID != 5 || decoded.ProducerEpoch != 2 || decoded.FirstSequence != NoSequence || decoded.Attributes != transactionalBit {
		t.Errorf("the header is %+v", decoded)
	}
	if _, err := NewInspector(MaxInflatedBytes).Admit(Build(7, want), Rules{MaxBytes: 1000, NowMillis: 7}); err != nil {
		t.Errorf("a producer could not have sent it: %v", err)
	}
}

func TestMarkerHasKafkasFormat(t *testing.T) {
	for kind, commit := range []bool{false, true} {
		want := Marker{ProducerID: 5, ProducerEpoch: 2, CoordinatorEpoch: 258, Commit: commit}
		b := want.Batch(7)
		var r kmsg.Record
		if err := r.ReadFrom(batchtest.Decode(b)[0].Records); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(r.Key, []byte{0, 0, 0, byte(kind)}) || !bytes.Equal(r.Value, []byte{0, 0, 0, 0, 1, 2}) {
			t.Errorf("the record is %+v", r)
		}
		scanned, err := NewScanner(bytes.NewReader(b), 0, b.Size()).Next()
		if got, found := scanned.Marker(); err != nil || !found || got != want {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if _, found := Build(7, []Record{{Key: make([]byte, 4), Value: make([]byte, 6)}}).Marker(); found {
		t.Error("data passed for a marker")
	}
}
