package producer

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

// pair is a batch of two records.
func pair(id int64, epoch int16, sequence int32, offset int64) batch.Batch {
	b := batch.Batch(batchtest.Encode(batchtest.From(id, epoch, sequence, batchtest.Values(0, "a", "b"))))
	b.Place(offset, 0)
	return b
}

// filled has producer 7 with sequences 0 to 11 at offsets 100 to 111, and producer 8 about to wrap.
func filled() *Table {
	var table Table
	for i := range int32(6) {
		table.Record(pair(7, 1, 2*i, 100+2*int64(i)), 1000)
	}
	table.Record(pair(8, 0, math.MaxInt32-1, 112), 2000)
	return &table
}

func TestCheck(t *testing.T) {
	for name, c := range map[string]struct {
		batch    batch.Batch
		original int64
		want     error
	}{
		"next":                    {batch: pair(7, 1, 12, 0)},
		"retry of the last":       {batch: pair(7, 1, 10, 0), original: 110},
		"retry of the fifth last": {batch: pair(7, 1, 2, 0), original: 102},
		"retry of the sixth last": {batch: pair(7, 1, 0, 0), want: kerr.OutOfOrderSequenceNumber},
		"overlap":                 {batch: pair(7, 1, 11, 0), want: kerr.OutOfOrderSequenceNumber},
		"gap":                     {batch: pair(7, 1, 13, 0), want: kerr.OutOfOrderSequenceNumber},
		"old epoch":               {batch: pair(7, 0, 10, 0), want: kerr.InvalidProducerEpoch},
		"new epoch from 0":        {batch: pair(7, 2, 0, 0)},
		"new epoch from 12":       {batch: pair(7, 2, 12, 0), want: kerr.OutOfOrderSequenceNumber},
		"unknown producer":        {batch: pair(9, 0, 40, 0)},
		"wrap":                    {batch: pair(8, 0, 0, 0)},
	} {
		original, isRetry, err := filled().Check(c.batch, Terms{})
		if !errors.Is(err, c.want) || original.BaseOffset != c.original || isRetry != (c.original > 0) {
			t.Errorf("%s: got %+v, %v, %v", name, original, isRetry, err)
		}
	}
}

func TestForgetting(t *testing.T) {
	table := filled()
	table.Expire(1500)
	if len(table.sessions) != 1 || table.sessions[8] == nil {
		t.Errorf("after expiry: %v", table.sessions)
	}
}

func TestSnapshotRoundTrip(t *testing.T) {
	r := kbin.Reader{Src: filled().AppendSnapshot(nil)}
	if got := ReadSnapshot(&r); !r.Ok() || !reflect.DeepEqual(&got, filled()) {
		t.Errorf("got %+v", got)
	}
}
