package kafka

import (
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// The library fails every batch of a partition with the error of one, even those already on their way.
func TestNoRejectedMessageIsInTheLog(t *testing.T) {
	const messages, limit = 300, 1024
	for _, idempotent := range []bool{false, true} {
		spec := client.Existing("t")
		spec.Partitions, spec.Replicas, spec.Idempotence, spec.BatchBytes, spec.MaxMessageBytes = 1, 1, idempotent, 2*limit, limit
		d := provisioned(t, cluster(t, brokertest.WithNodes(1)).Addrs(), spec)
		_, err := kadm.NewClient(d.conn).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(strconv.Itoa(limit))}}, "t")
		must(t, err)

		var sends sync.WaitGroup
		var outcomes [messages + 1]history.Outcome
		var last history.Position
		p, err := d.Producer(t.Context(), func(token uint32, at history.Position, outcome history.Outcome, _ error) {
			outcomes[token], last = outcome, at
			sends.Done()
		})
		must(t, err)
		send := func(token uint32, size int) {
			sends.Add(1)
			p.Send(token, client.Message{Key: strconv.AppendUint(nil, uint64(token), 10), Value: make([]byte, size)})
		}
		// In each round a small message lands, and then one that is refused has small ones behind it.
		for i := uint32(0); i < messages; i += 3 {
			send(i, 1)
			sends.Wait()
			send(i+1, limit*3/2)
			send(i+2, limit/2)
			sends.Wait()
		}
		send(messages, 1)
		sends.Wait()
		p.Close()
		if outcomes[messages-2] == history.OK || outcomes[messages] != history.OK {
			t.Fatalf("the last large message is %v and the last small one %v", outcomes[messages-2], outcomes[messages])
		}

		c, err := d.Consumer(t.Context(), client.Subscription{Name: "s", From: []history.Position{{}}})
		must(t, err)
		t.Cleanup(c.Close)
		for into, offset := make([]client.Delivery, 100), int64(-1); offset < last.Offset; {
			n, err := c.Receive(t.Context(), into)
			must(t, err)
			for _, got := range into[:n] {
				token, err := strconv.Atoi(string(got.Key))
				if must(t, err); outcomes[token] == history.Rejected {
					t.Fatalf("with idempotence %v, message %d was rejected and is at offset %d", idempotent, token, got.At.Offset)
				}
				offset = got.At.Offset
			}
		}
	}
}
