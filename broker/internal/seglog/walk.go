package seglog

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// compactionReadBytes is how much of a log compaction holds at once, unless one batch is more.
const compactionReadBytes = 1 << 20

// walk shows visit the batches from one offset up to another, which visit may lower.
func (p *pass) walk(from int64, to *int64, visit func(b batch.Batch, aborted bool) error) error {
	for {
		if from = max(from, p.log.StartOffset()); from >= *to {
			return nil
		}
		data, aborted, err := p.read(from)
		if errors.Is(err, kerr.OffsetOutOfRange) && from < p.log.StartOffset() {
			continue
		} else if err != nil {
			return err
		}
		for len(data) > 0 && from < *to {
			b, err := batch.First(data)
			if err == nil {
				err = visit(b, aborted.covers(b))
			}
			if err != nil {
				return fmt.Errorf("offset %d: %w", from, err)
			}
			from, data = b.NextOffset(), data[len(b):]
		}
	}
}

func (p *pass) read(from int64) ([]byte, abortedByProducer, error) {
	slice, err := p.log.Read(Query{Offset: from, Limit: math.MaxInt64, MaxBytes: compactionReadBytes, AtLeastOne: true, ListAborted: true})
	defer slice.Span.Release()
	if err != nil {
		return nil, nil, err
	}
	if slice.Span.Len() == 0 || p.interrupted() {
		return nil, nil, errInterrupted
	}
	p.buffer = slices.Grow(p.buffer[:0], int(slice.Span.Len()))[:slice.Span.Len()]
	aborted := abortedByProducer{}
	for _, a := range slice.Aborted {
		aborted[a.ProducerID] = append(aborted[a.ProducerID], a)
	}
	return p.buffer, aborted, slice.Span.Read(p.buffer, 0)
}

// abortedByProducer has each producer's aborted transactions in order.
type abortedByProducer map[int64][]Aborted

func (x abortedByProducer) covers(b batch.Batch) bool {
	list := x[b.ProducerID()]
	list = list[markersBelow(list, b.BaseOffset()):]
	return b.Transactional() && len(list) > 0 && list[0].FirstOffset <= b.BaseOffset()
}
