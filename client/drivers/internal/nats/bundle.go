package nats

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
)

// Bundle is an atomic batch. Its last message is the commit, so that one is held
// back until then, and the server drops a batch that never gets it.
func (d *driver) Bundle(ctx context.Context, messages []client.Message, commit func() bool) error {
	id := rand.Text()
	for i, m := range messages {
		encoded, err := d.encode(m)
		if err != nil {
			return err
		}
		addHeader(encoded, "Nats-Batch-Id", id)
		addHeader(encoded, "Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(messages)-1 {
			if !commit() {
				return nil
			}
			addHeader(encoded, "Nats-Batch-Commit", "1")
		}
		reply, err := d.conn.RequestMsgWithContext(ctx, encoded)
		var ack struct{ Error *jetstream.APIError }
		if err == nil && len(reply.Data) > 0 {
			err = json.Unmarshal(reply.Data, &ack)
		}
		if ack.Error != nil {
			err = ack.Error
		}
		if err != nil {
			return fmt.Errorf("sending message %d of an atomic batch: %w", i+1, err)
		}
	}
	return nil
}
