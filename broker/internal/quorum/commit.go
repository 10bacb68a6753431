package quorum

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

const maxProposalBytes = 128 << 20

// Commit calls decide with this node's state, and has the records that it
// returns take effect on that very state, all or none and at most once. If the
// state has moved on, decide runs again: only its last run counts. A decision
// without records rests on a state that holds everything committed before the
// call, so an empty Commit is a barrier.
//
// After an error the outcome is unknown. It is a REQUEST_TIMED_OUT refusal if
// ctx ended, and a KAFKA_STORAGE_ERROR refusal if this node has failed.
func (q *Quorum) Commit(ctx context.Context, decide func(*controller.State) []controller.Record) error {
	if err := send(ctx, q, q.committing, struct{}{}); err != nil {
		return q.refusalFor(err)
	}
	defer func() { <-q.committing }()
	p := proposal{Node: q.config.Network.Self()}
	for current := false; ; {
		if _, err := q.submit(ctx, &request{kind: turn}); err != nil {
			return q.refusalFor(err)
		}
		q.machine.view(func(state *controller.State, version uint64) { p.Base, p.Records = version, decide(state) })
		r := &request{kind: barrier, base: p.Base}
		switch {
		case len(p.Records) > 0:
			p.ID = randomID()
			data, err := encodeProposal(p)
			if err != nil {
				return err
			}
			r.kind, r.id, r.data = change, p.ID, data
			p.Losses++
		case current && p.Losses == 0:
			return nil
		}
		stands, err := q.submit(ctx, r)
		if err != nil {
			return q.refusalFor(err)
		}
		// One barrier is enough: every later state is newer than the call too.
		if stands || current && r.kind == barrier {
			return nil
		}
		current = current || r.kind == barrier
	}
}

func encodeProposal(p proposal) ([]byte, error) {
	data, err := json.Marshal(p)
	if err != nil {
		return nil, fmt.Errorf("encoding a change to the metadata: %w", err)
	}
	if len(data) > maxProposalBytes {
		return nil, refusal.New(kerr.PolicyViolation, "the change takes %d bytes of metadata, and the limit is %d", len(data), maxProposalBytes)
	}
	return data, nil
}

// submit has the loop see a request through, and reports whether the decision behind it stands.
func (q *Quorum) submit(ctx context.Context, r *request) (stands bool, err error) {
	r.abandoned, r.outcome = ctx.Done(), make(chan bool, 1)
	if err := send(ctx, q, q.calls, func(l *loop) { l.begin(r) }); err != nil {
		return false, err
	}
	return await(ctx, q, r.outcome)
}
