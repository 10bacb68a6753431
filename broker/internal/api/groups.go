package api

import (
	"context"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// withinCommitTimeout bounds the wait for the offsets topic, which follows even a request that only reads.
func (s *session) withinCommitTimeout() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.Running, settings.Millis(s.Settings.Groups.CommitTimeoutMillis))
}

// onGroup runs an operation for a request that needs a group's id, and returns its error or the coordinator's.
func (s *session) onGroup(id string, operation func(*group.Machine, *coordinator.Step) error) (refused error) {
	if id == "" {
		return kerr.InvalidGroupID
	}
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	if err := s.Groups.Do(ctx, id, func(m *group.Machine, step *coordinator.Step) { refused = operation(m, step) }); err != nil {
		return err
	}
	return refused
}

// byTopic yields each run of offsets that are of one topic.
func byTopic(offsets []group.Offset) iter.Seq2[string, []group.Offset] {
	return func(yield func(string, []group.Offset) bool) {
		for len(offsets) > 0 {
			n := 1
			for n < len(offsets) && offsets[n].Topic == offsets[0].Topic {
				n++
			}
			if !yield(offsets[0].Topic, offsets[:n]) {
				return
			}
			offsets = offsets[n:]
		}
	}
}
