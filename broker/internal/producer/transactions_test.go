package producer

import (
	"errors"
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

func inside(id int64, epoch int16, sequence int32) batch.Batch {
	return batchtest.Encode(batchtest.Transactional(id, epoch, sequence, batchtest.Values(0, "a")))
}

func marker(id int64, epoch int16, coordinatorEpoch int32) batch.Batch {
	return batch.Marker{ProducerID: id, ProducerEpoch: epoch, CoordinatorEpoch: coordinatorEpoch}.Batch(0)
}

// tableOf gives the batches the offsets 0, 1, 2 and so on.
func tableOf(batches ...batch.Batch) *Table {
	var table Table
	for i, b := range batches {
		b.Place(int64(i), 0)
		table.Record(b, 0)
	}
	return &table
}

func TestTransactionalChecks(t *testing.T) {
	var (
		open   = tableOf(inside(1, 3, 0))
		ended  = tableOf(inside(1, 3, 0), marker(1, 3, 5))
		bumped = tableOf(inside(1, 3, 0), marker(1, 4, 5))
		next   = tableOf(inside(1, 3, 0), marker(1, 4, 5), inside(1, 4, 0))
		bare   = tableOf(marker(1, 3, 5))
		second = Terms{EpochPerTransaction: true}
		// The log ended at 1 when these were verified.
		verified       = Terms{Verified: true, VerifiedFrom: 1}
		verifiedSecond = Terms{EpochPerTransaction: true, Verified: true, VerifiedFrom: 1}
	)
	expired := tableOf(inside(1, 3, 0), marker(1, 3, 5))
	expired.Expire(1)
	expecting := tableOf()
	expecting.Expect(1, 3, 7, 0)
	expecting.Expect(1, 3, 8, 0)
	for name, c := range map[string]struct {
		table   *Table
		batch   batch.Batch
		terms   Terms
		isRetry bool
		want    error
	}{
		"plain batch inside":                  {table: open, batch: pair(1, 3, 1, 0), want: kerr.InvalidTxnState},
		"plain batch after":                   {table: ended, batch: pair(1, 3, 1, 0)},
		"sequence runs on":                    {table: ended, batch: inside(1, 3, 1)},
		"sequence runs on after a bump":       {table: bumped, batch: inside(1, 4, 1), want: kerr.OutOfOrderSequenceNumber},
		"retry after a bump":                  {table: bumped, batch: inside(1, 3, 0), want: kerr.InvalidProducerEpoch},
		"only a marker is left":               {table: bare, batch: inside(1, 3, 9)},
		"second protocol, only a marker":      {table: bare, batch: inside(1, 3, 9), terms: second, want: kerr.OutOfOrderSequenceNumber},
		"second protocol, unknown":            {table: tableOf(), batch: inside(1, 3, 1), terms: second, want: kerr.OutOfOrderSequenceNumber},
		"overtaking the first":                {table: expecting, batch: inside(1, 3, 8), want: kerr.OutOfOrderSequenceNumber},
		"the first":                           {table: expecting, batch: inside(1, 3, 7)},
		"a coordinator's":                     {table: open, batch: inside(1, 3, batch.NoSequence)},
		"a coordinator's, fenced":             {table: bumped, batch: inside(1, 3, batch.NoSequence), want: kerr.InvalidProducerEpoch},
		"verified before the marker":          {table: ended, batch: inside(1, 3, 1), terms: verified, want: kerr.InvalidTxnState},
		"verified before an expired marker":   {table: expired, batch: inside(1, 3, 1), terms: verified, want: kerr.InvalidTxnState},
		"verified after the marker":           {table: ended, batch: inside(1, 3, 1), terms: Terms{Verified: true, VerifiedFrom: 2}},
		"added while the last one ended":      {table: bumped, batch: inside(1, 4, 0), terms: verifiedSecond},
		"marker":                              {table: open, batch: marker(1, 4, 0), terms: second},
		"marker of a deposed coordinator":     {table: next, batch: marker(1, 5, 4), want: kerr.TransactionCoordinatorFenced},
		"marker repeated in the next":         {table: next, batch: marker(1, 4, 5), terms: second, isRetry: true},
		"marker repeated in a later epoch":    {table: next, batch: marker(1, 3, 5), isRetry: true},
		"marker of the first protocol's next": {table: next, batch: marker(1, 4, 5)},
	} {
		if _, isRetry, err := c.table.Check(c.batch, c.terms); !errors.Is(err, c.want) || isRetry != c.isRetry {
			t.Errorf("%s: got %v, %v", name, isRetry, err)
		}
	}
}

func TestATransactionHoldsTheLogUntilItsMarkerIsCommitted(t *testing.T) {
	table := tableOf(inside(1, 0, 0), inside(2, 0, 0), inside(3, 0, 0), marker(2, 0, 0), marker(1, 0, 0), marker(3, 0, 0))
	for highWatermark, want := range []int64{0, 0, 0, 0, 0, 2, math.MaxInt64} {
		if table.Settle(int64(highWatermark)); table.FirstUnstable() != want {
			t.Errorf("at %d: got %d, want %d", highWatermark, table.FirstUnstable(), want)
		}
	}
}

func TestAnOpenTransactionNeverExpires(t *testing.T) {
	table := tableOf(inside(1, 0, 0), marker(1, 0, 0), inside(2, 4, 0))
	table.Expire(math.MaxInt64)
	want := Description{ID: 2, Epoch: 4, CoordinatorEpoch: -1, TransactionStart: 2}
	if got := table.Describe(); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
}

func TestRewindFindsALastMarkerInASnapshot(t *testing.T) {
	log := []batch.Batch{inside(1, 0, 0), marker(1, 0, 0), inside(1, 0, 1)}
	table, snapshot := tableOf(log...), tableOf(log[:2]...)
	first := table.Rewind(2)
	first.Show(log[2])
	first.ShowTable(table)
	first.ShowTable(snapshot)
	first.Apply(table)
	second := table.Rewind(1)
	second.Show(log[1])
	second.Show(log[0])
	if second.Apply(table); !table.InTransaction(1, 0) || table.FirstUnstable() != 0 {
		t.Errorf("without its marker the transaction is not open: %+v", table.Describe())
	}
}
