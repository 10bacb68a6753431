package batch

import (
	"runtime"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// MaxInflatedBytes bounds the records of one batch once decompressed.
const MaxInflatedBytes = 128 << 20

// Inspector looks at the records inside batches. It decompresses no more
// batches at once than there are processors, which bounds its memory.
type Inspector struct {
	slots     chan struct{}
	inflaters sync.Pool
}

// NewInspector returns an Inspector that refuses to inflate a batch beyond limitBytes.
func NewInspector(limitBytes int) *Inspector {
	return &Inspector{
		slots:     make(chan struct{}, runtime.GOMAXPROCS(0)),
		inflaters: sync.Pool{New: func() any { return &inflater{limit: limitBytes} }},
	}
}

// eachRecord calls visit with each record's index and timestamp until it returns
// false. If it never does, the records are known to agree with the header.
func (in *Inspector) eachRecord(b Batch, visit func(index int, timestamp int64) bool) error {
	c := cursor{data: b[HeaderBytes:]}
	if b.Codec() != Uncompressed {
		in.slots <- struct{}{}
		defer func() { <-in.slots }()
		f := in.inflaters.Get().(*inflater)
		defer in.inflaters.Put(f)
		if err := f.inflate(b.Codec(), c.data); err != nil {
			return f.refuse(err)
		}
		c.data = f.out
	}
	baseTimestamp := b.int64(atBaseTimestamp)
	for i := range int(b.int32(atRecordCount)) {
		offsetDelta, timestampDelta := c.record()
		if c.bad {
			return refusal.New(kerr.InvalidRecord, "record %d is missing or malformed", i)
		}
		if offsetDelta != i {
			return refusal.New(kerr.InvalidRecord, "record %d has offset delta %d", i, offsetDelta)
		}
		if !visit(i, baseTimestamp+timestampDelta) {
			return nil
		}
	}
	if c.at != len(c.data) {
		return refusal.New(kerr.InvalidRecord, "%d bytes follow the last record", len(c.data)-c.at)
	}
	return nil
}
