package clients

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/chaos/testbed"
)

// tally counts words in a goroutine. Until stop has returned, only total may be read.
type tally struct {
	total  atomic.Int64
	byWord map[string]int64
	stop   func()
}

func (w *tally) run(t *testing.T, work func(context.Context)) {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	w.byWord, w.stop = map[string]int64{}, func() { cancel(); running.Wait() }
	t.Cleanup(w.stop)
	running.Go(func() { work(ctx) })
}

// feed sends words until it is stopped, and counts those that are acknowledged.
func feed(t *testing.T, client *kgo.Client) *tally {
	words, random := new(tally), rand.New(rand.NewPCG(1, 1))
	words.run(t, func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var records []*kgo.Record
			for range 10 {
				word := fmt.Sprint("word", random.IntN(30))
				records = append(records, &kgo.Record{Topic: "words", Key: fmt.Append(nil, random.Int()), Value: []byte(word)})
				words.byWord[word]++
			}
			// Stopping must not leave a write in doubt.
			sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), streamsPatience)
			err := client.ProduceSync(sending, records...).FirstErr()
			if cancel(); err != nil {
				t.Errorf("sending words: %v", err)
				return
			}
			words.total.Add(int64(len(records)))
		}
	})
	return words
}

// counts is the application's output.
type counts struct {
	tally
	// misstep is the first count that was not one more than its word's last.
	misstep string
	next    [3]atomic.Int64 // by partition
}

func follow(t *testing.T, cluster *testbed.Cluster, level kgo.IsolationLevel) *counts {
	c := new(counts)
	client := connect(t, cluster, kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(level), kgo.KeepControlRecords())
	c.run(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			for r := range client.PollFetches(ctx).RecordsAll() {
				if !r.Attrs.IsControl() {
					word, count := string(r.Key), int64(binary.BigEndian.Uint64(r.Value))
					if count != c.byWord[word]+1 && c.misstep == "" {
						c.misstep = fmt.Sprintf("%s went from %d to %d at offset %d of partition %d", word, c.byWord[word], count, r.Offset, r.Partition)
					}
					c.byWord[word] = count
					c.total.Add(1)
				}
				c.next[r.Partition].Store(r.Offset + 1)
			}
		}
	})
	return c
}

func (c *counts) reached(ends kadm.ListedOffsets) bool {
	for partition := range c.next {
		if end, listed := ends.Lookup("counts", int32(partition)); !listed || end.Err != nil || c.next[partition].Load() < end.Offset {
			return false
		}
	}
	return true
}
