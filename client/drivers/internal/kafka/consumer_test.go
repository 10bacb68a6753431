package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/broker/brokertest"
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

// It is the race detector that fails this test.
func TestAConsumerClosesWhileAPartitionIsBeingAdded(t *testing.T) {
	c := cluster(t, brokertest.WithNodes(1))
	topics := []string{"first", "second"}
	for _, topic := range topics {
		if err := c.CreateTopic(t.Context(), topic, 1, nil); err != nil {
			t.Fatal(err)
		}
	}
	d := &driver{seeds: c.Addrs(), spec: client.Spec{Destinations: topics, FetchBytes: 1 << 20}}
	producer, err := d.connect()
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "first"}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	var closing errgroup.Group
	for i := range 100 {
		closing.Go(func() error {
			reader, err := d.newConsumer(client.Subscription{From: []history.Position{{Topic: 0}}})
			if err != nil {
				return err
			}
			defer reader.Close()
			// A fetch session is what gives Close something to do.
			err = reader.conn.PollFetches(t.Context()).Err()
			reader.conn.AddConsumePartitions(reader.startAt([]history.Position{{Topic: 1}}))
			time.Sleep(time.Duration(i) * retryPause / 100)
			return err
		})
	}
	if err := closing.Wait(); err != nil {
		t.Error(err)
	}
}
