package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (m *member) Commit(ctx context.Context, next []history.Position, tag uint64) (history.Outcome, error) {
	m.committing.Wait()
	if err := m.mayCommit(next); err != nil {
		return history.Rejected, m.commitError(err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var outcome history.Outcome
	var err error
	_ = retry.Until(ctx, retryPause, func() error {
		outcome, err = m.driver.commitOnce(ctx, m.committer, m.Membership(), next, tag)
		if outcome == history.Rejected && isOutOfStep(err) && m.catchUp(ctx) {
			outcome, err = m.driver.commitOnce(ctx, m.committer, m.Membership(), next, tag)
		}
		if outcome == history.Rejected && !isFinal(err) && isAny(err, errNotSent, kerr.CoordinatorLoadInProgress) {
			return err
		}
		return nil
	})
	return outcome, m.commitError(err)
}

func (m *member) CommitAsync(next []history.Position, tag uint64, done func(client.Membership, history.Outcome, error)) {
	m.committing.Wait()
	as := m.Membership()
	if err := m.mayCommit(next); err != nil {
		done(as, history.Rejected, m.commitError(err))
		return
	}
	next = slices.Clone(next)
	m.committing.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		outcome, err := m.driver.commitOnce(ctx, m.committer, as, next, tag)
		done(as, outcome, m.commitError(err))
	})
}

func (m *member) commitError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("committing for group %s: %w", m.group.Name, err)
}

func (m *member) mayCommit(next []history.Position) error {
	if m.ended {
		return errMemberEnded
	}
	for _, p := range next {
		if !m.ownership.owned.has(p) && !m.revoking.has(p) {
			return fmt.Errorf("the member does not own partition %d of destination %d", p.Partition, p.Topic)
		}
	}
	return nil
}

// catchUp waits for the session's next callback, and takes its generation if the
// member has kept its partitions. They cannot move before the callback is released.
func (m *member) catchUp(ctx context.Context) bool {
	if m.held != nil {
		return false
	}
	select {
	case callback := <-m.session.callbacks:
		m.held = &callback
		if m.ownership.ends(callback) {
			return false
		}
		m.ownership.Generation = callback.Generation
		return true
	case <-ctx.Done():
		return false
	}
}
