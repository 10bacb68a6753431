package kafka

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestRecordsTellOfAFailoverWhenTheClusterCannot(t *testing.T) {
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		first, read int32
		want        bool
	}{{0, 0, false}, {3, 3, false}, {3, 4, true}, {0, -1, false}, {-1, 0, false}} {
		d := &driver{seeds: []string{"127.0.0.1:0"}, epochs: map[history.Position]int32{{}: c.first}}
		var err error
		if d.conn, err = d.connect(); err != nil {
			t.Fatal(err)
		}
		d.Close()
		reader := &consumer{driver: d, next: map[history.Position]int64{}}
		reader.take(kgo.FetchTopicPartition{FetchPartition: kgo.FetchPartition{Records: []*kgo.Record{{LeaderEpoch: c.read}}}})
		if o, err := d.Observe(gone); err == nil || slices.Contains(o.Faults, history.Failover) != c.want {
			t.Errorf("from epoch %d to %d: got faults %v and error %v", c.first, c.read, o.Faults, err)
		}
	}
}
