package scenario

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

type lie int

const (
	truthful lie = iota
	// acknowledgesCommitsOnly stores none.
	acknowledgesCommitsOnly
	dropsADelivery
	ignoresIsolation
	fencesNobody
	leavesOffsetsOut
	// losesAnswers breaks no rule: it leaves some commits unknown, made or not.
	losesAnswers
)

type wholeDriver interface {
	client.Driver
	client.Log
	client.Groups
	client.Transactions
}

// liar makes an honest system look as if it broke one rule.
type liar struct {
	wholeDriver
	lie     lie
	told    atomic.Bool
	commits atomic.Int64
}

func (l *liar) answer(commit func() (history.Outcome, error)) (history.Outcome, error) {
	switch turn := l.commits.Add(1) % 6; {
	case l.lie != losesAnswers || turn != 2 && turn != 5:
		return commit()
	case turn == 2:
		_, _ = commit()
	}
	return history.Unknown, context.DeadlineExceeded
}

func (l lie) open(ctx context.Context, url string) (client.Driver, error) {
	honest, err := drivers.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return &liar{wholeDriver: honest.(wholeDriver), lie: l}, nil
}

func (l *liar) Join(ctx context.Context, g client.Group) (client.Member, error) {
	if l.lie == ignoresIsolation {
		g.Isolation = client.ReadUncommitted
	}
	m, err := l.wholeDriver.Join(ctx, g)
	return lyingMember{m, l}, err
}

func (l *liar) Transactor(ctx context.Context, id string, timeout time.Duration, done client.Completion) (client.Transactor, error) {
	if l.lie == fencesNobody {
		id += rand.Text()
	}
	t, err := l.wholeDriver.Transactor(ctx, id, timeout, done)
	return lyingTransactor{t, l}, err
}

type lyingMember struct {
	client.Member
	liar *liar
}

func (m lyingMember) Commit(ctx context.Context, next []history.Position, tag uint64) (history.Outcome, error) {
	if m.liar.lie == acknowledgesCommitsOnly {
		return history.OK, nil
	}
	return m.liar.answer(func() (history.Outcome, error) { return m.Member.Commit(ctx, next, tag) })
}

func (m lyingMember) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	n, err := m.Member.Receive(ctx, into)
	if m.liar.lie == dropsADelivery && n > 0 && !m.liar.told.Swap(true) {
		n = copy(into, into[1:n])
	}
	return n, err
}

type lyingTransactor struct {
	client.Transactor
	liar *liar
}

func (t lyingTransactor) Commit(ctx context.Context) (history.Outcome, error) {
	return t.liar.answer(func() (history.Outcome, error) { return t.Transactor.Commit(ctx) })
}

func (t lyingTransactor) Offsets(ctx context.Context, of client.Membership, next []history.Position, tag uint64) error {
	if t.liar.lie == leavesOffsetsOut {
		return nil
	}
	return t.Transactor.Offsets(ctx, of, next, tag)
}

func TestEveryModeCanFail(t *testing.T) {
	t.Parallel()
	cluster := launch(t, "reference", 1)
	fails := func(name string, l lie, kind string, settings ...string) func(*testing.T) {
		return func(t *testing.T) {
			s := shortForm(t, name, cluster, slices.Concat([]string{"workload.crashes=1", "workload.rebalances=0"}, settings)...)
			s.open = l.open
			r := mustRun(t, s, result.Fail)
			if a := anomaly(t, r, kind); a.Count == 0 || a.Allowed || a.Promise == "" || len(a.Examples) == 0 {
				t.Errorf("got %+v among %q", a, found(r))
			}
		}
	}
	const noCrash, long = "workload.crashes=0", "workload.session_timeout=1m"
	sideBySide(t, map[string]func(*testing.T){
		"loss that is forbidden":     fails("at-most-once", truthful, "lost-processing", "require=no-loss"),
		"repeats that are forbidden": fails("at-least-once", truthful, "repeated-processing", "require=no-duplicates"),
		"money that may not vanish":  fails("bank", truthful, "broken-invariant", "workload.delivery=at-most-once", "require=no-loss"),
		"commits that are not kept":  fails("at-most-once", acknowledgesCommitsOnly, "offset-regression"),
		"a message passed over":      fails("at-least-once", dropsADelivery, "skipped", noCrash, long),
		"aborted messages shown":     fails("exactly-once", ignoresIsolation, "aborted-read", noCrash, "workload.aborts=40%", "workload.commit_interval=20ms"),
		"a zombie that commits":      fails("exactly-once", fencesNobody, "zombie-commit", noCrash, long),
		"a bank without offsets":     fails("bank", leavesOffsetsOut, "offset-regression"),

		"a crash that never came": func(t *testing.T) {
			s := shortForm(t, "at-most-once", cluster, "workload.rate=1", "workload.crashes=2", "workload.rebalances=0")
			if r := mustRun(t, s, result.Inconclusive); !hasSentence(r.Reasons, "of the 2 crashes that were asked for happened") {
				t.Errorf("the reasons are %q", r.Reasons)
			}
		},
	})
}
