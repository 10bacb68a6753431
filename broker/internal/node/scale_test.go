package node

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestTenThousandPartitionsAndTopicsKeepFewFilesOpen(t *testing.T) {
	const count = 10_000
	disk := vfs.NewMem()
	n := start(t, disk, nil)
	c := n.dial()
	wide := c.create(count, nil)
	topics := make([]kmsg.CreateTopicsRequestTopic, count)
	for i := range topics {
		topics[i] = topicOf(fmt.Sprint("narrow-", i), 1, nil)
	}
	for _, created := range c.tryCreate(topics...) {
		wantCode(t, created.Topic, created.ErrorCode, nil)
	}
	if logs, _ := disk.List(logsName); len(logs) > 0 {
		t.Errorf("%d logs were created before any write", len(logs))
	}

	consumer, poll := n.dial(), fetchOf(wide, make([]int64, count)...)
	b := batchtest.Encode(values("a"))
	poll.MinBytes, poll.MaxWaitMillis = int32(count*len(b)), forever
	consumer.send(poll)
	ask[*kmsg.ProduceResponse](c, produceOf(wide, slices.Repeat([][]byte{b}, count)...))
	for _, p := range receive[*kmsg.FetchResponse](consumer, poll).Topics[0].Partitions {
		if len(p.RecordBatches) != len(b) {
			t.Fatalf("got %+v", p)
		}
	}
	if open := disk.OpenFiles(); open > 4096/4+8 {
		t.Errorf("%d files are open", open)
	}
}
