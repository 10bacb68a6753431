package check

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const cleanUpDeadline = 10 * time.Second

// cleanUp deletes what a case made, even after Ctrl-C. It is no part of any
// outcome, since other cases test deletion.
func (r *Runner) cleanUp(ctx context.Context, made created) {
	if r.down.Load() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if len(made.topics) > 0 {
		r.call(ctx, cleanUpDeadline, func(c *C) {
			request := &kmsg.DeleteTopicsRequest{TimeoutMillis: int32(cleanUpDeadline.Milliseconds()), TopicNames: made.topics}
			for _, topic := range made.topics {
				request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &topic})
			}
			Do(c.Controller(), request)
		})
	}
	if len(made.groups) > 0 {
		// Only its coordinator acts on a group, and one with members stays until they time out.
		r.call(ctx, cleanUpDeadline, func(c *C) {
			for _, broker := range c.Brokers() {
				Do(c.Conn(broker), &kmsg.DeleteGroupsRequest{Groups: made.groups})
			}
		})
	}
}
