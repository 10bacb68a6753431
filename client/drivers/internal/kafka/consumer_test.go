package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const fetched = 1000

// handOutAFetch is the driver's own share of receiving.
func handOutAFetch() func() {
	c := &consumer{driver: new(driver), next: map[history.Position]int64{}}
	p, into := kgo.FetchTopicPartition{Topic: "t"}, make([]client.Delivery, fetched)
	for offset := range int64(fetched) {
		p.Records = append(p.Records, &kgo.Record{Offset: offset, Value: make([]byte, 100)})
	}
	return func() {
		clear(c.pending)
		c.pending, c.taken = c.pending[:0], 0
		c.take(p)
		c.handOut(into)
	}
}

func TestReceivingAllocatesNothingOfItsOwn(t *testing.T) {
	if n := testing.AllocsPerRun(10, handOutAFetch()); n > 0 {
		t.Errorf("a fetch allocates %v times", n)
	}
}

func BenchmarkReceive(b *testing.B) {
	receive := handOutAFetch()
	for b.Loop() {
		receive()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*fetched), "ns/message")
}
