package drivertest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// member keeps what it was told.
type member struct {
	client.Member
	changes []client.Change
	owned   []history.Position
}

func (f *fixture) join(g client.Group) *member {
	f.Helper()
	m, also := new(member), g.OnChange
	g.Name, g.Destinations = f.group, []int32{input}
	g.OnChange = func(c client.Change) {
		m.changes, m.owned = append(m.changes, c), c.Owned
		if also != nil {
			also(c)
		}
	}
	// The session is long enough for a busy machine, and its heartbeats frequent enough for a quick test.
	g.SessionTimeout = cmp.Or(g.SessionTimeout, 5*time.Second)
	var err error
	m.Member, err = f.driver().(client.Groups).Join(f.ctx, g)
	f.must(err)
	f.Cleanup(m.Abandon)
	return m
}

func (m *member) owns(n int) func() bool { return func() bool { return len(m.owned) == n } }

func (m *member) told(kind client.ChangeKind) (partitions int) {
	for _, c := range m.changes {
		if c.Kind == kind {
			partitions += len(c.Partitions)
		}
	}
	return partitions
}

func (f *fixture) wantCommitted(next history.Position, tag uint64) {
	f.Helper()
	all, err := f.driver().(client.Groups).Committed(f.ctx, f.group)
	f.must(err)
	if want := (client.Committed{Next: next, Tag: tag}); len(all) != 4 || !slices.Contains(all, want) {
		f.Fatalf("the committed offsets are %v, want four with %v", all, want)
	}
}

func uncommitted(p history.Position) history.Position {
	p.Offset = history.NoOffset
	return p
}

var groupCases = []testCase{
	{"a member resumes at the commit, and commits nothing by itself", func(f *fixture) {
		f.send("a", "b", "c")
		first := f.join(client.Group{})
		next := f.expect(first, "a")
		f.wantCommitted(uncommitted(next[0]), 0)
		f.wantOutcome(history.OK)(first.Commit(f.ctx, next, 7))
		f.expect(first, "b", "c")
		first.Close()
		if first.told(client.Revoked) != 2 || len(first.owned) > 0 {
			f.Errorf("closing told of %v", first.changes)
		}
		f.wantCommitted(next[0], 7)
		f.expect(f.join(client.Group{}), "b", "c")
	}},
	{"a commit in the background ends before the next", func(f *fixture) {
		f.send("a", "b")
		m := f.join(client.Group{})
		first, second := f.expect(m, "a"), f.expect(m, "b")
		var outcome history.Outcome
		m.CommitAsync(first, 1, func(_ client.Membership, o history.Outcome, _ error) { outcome = o })
		f.wantOutcome(history.OK)(m.Commit(f.ctx, second, 2))
		f.wantOutcome(history.OK)(outcome, nil)
		f.wantCommitted(second[0], 2)
	}},
	{"a member seeks and rewinds", func(f *fixture) {
		f.send("a", "b", "c", "d")
		m := f.join(client.Group{})
		afterA, afterB := f.expect(m, "a"), f.expect(m, "b")
		m.Rewind()
		f.expect(m, "a")
		f.wantOutcome(history.OK)(m.Commit(f.ctx, afterA, 0))
		m.Seek(afterB)
		f.expect(m, "c", "d")
		m.Rewind()
		f.expect(m, "b", "c")
	}},
	{"an eager rebalance revokes everything", func(f *fixture) { rebalance(f, client.AssignRange, 2) }},
	{"a cooperative rebalance revokes what moves", func(f *fixture) { rebalance(f, client.AssignCooperativeSticky, 1) }},
	{"partitions can be committed while they are revoked", func(f *fixture) {
		f.send("a", "b")
		var m *member
		var next []history.Position
		m = f.join(client.Group{Assignor: client.AssignRoundRobin, OnChange: func(c client.Change) {
			if c.Kind == client.Revoked {
				f.wantOutcome(history.OK)(m.Commit(f.ctx, next, 3))
			}
		}})
		next = f.expect(m, "a")
		m.Close()
		f.wantCommitted(next[0], 3)
	}},
	{"an abandoned member keeps its partitions until its session ends", func(f *fixture) {
		f.send("a")
		session := max(f.system.SessionTimeout, 2*time.Second)
		crashed := f.join(client.Group{SessionTimeout: session})
		next := f.expect(crashed, "a")
		f.wantOutcome(history.OK)(crashed.Commit(f.ctx, next, 0))
		f.send("b")
		f.expect(crashed, "b")
		// A commit renews the session.
		renewed, told := time.Now(), len(crashed.changes)
		f.wantOutcome(history.OK)(crashed.Commit(f.ctx, next, 0))
		crashed.Abandon()
		crashed.Close()
		f.expect(f.join(client.Group{}), "b")
		if took := time.Since(renewed); took < session/2 || len(crashed.changes) > told {
			f.Errorf("the partitions moved after %v of a session of %v, and the member was told %v", took, session, crashed.changes[told:])
		}
	}},
	{"a member that was dropped cannot commit, and hears of its loss", func(f *fixture) {
		f.send("a")
		quick := client.Group{Assignor: client.AssignRange, RebalanceTimeout: time.Second}
		stalled := f.join(quick)
		next := f.expect(stalled, "a")
		heir := f.join(quick)
		f.expect(heir, "a")
		f.wantOutcome(history.Rejected)(stalled.Commit(f.ctx, next, 1))
		f.wantCommitted(uncommitted(next[0]), 0)
		heir.Close()
		// Whatever it had fetched is dropped, and it starts again as a new owner.
		f.expect(stalled, "a")
		if gone := stalled.told(client.Lost) + stalled.told(client.Revoked); gone < 2 {
			f.Errorf("it was told %v", stalled.changes)
		}
	}},
	{"teardown deletes its own groups only", func(f *fixture) {
		f.send("a")
		m := f.join(client.Group{})
		next := f.expect(m, "a")
		f.wantOutcome(history.OK)(m.Commit(f.ctx, next, 1))
		spec := f.spec
		spec.Destinations = []string{f.group + "-other"}
		other := f.open()
		if _, err := other.Provision(f.ctx, spec); err == nil || !strings.Contains(err.Error(), "exists already") {
			f.Fatalf("claiming a group in use gives %v", err)
		}
		f.must(other.Teardown(f.ctx))
		f.wantCommitted(next[0], 1)

		m.Abandon()
		f.must(f.driver().Teardown(f.ctx))
		f.provision(spec)
	}},
}

func rebalance(f *fixture, assignor client.Assignor, wantRevoked int) {
	first := f.join(client.Group{Assignor: assignor})
	f.eventually(first.owns(2), first)
	alone := first.Membership()
	second := f.join(client.Group{Assignor: assignor})
	f.eventually(func() bool {
		return second.owns(1)() && first.owns(1)() && first.Membership().Generation == second.Membership().Generation
	}, first, second)
	now := first.Membership()
	if first.owned[0] == second.owned[0] || now.Generation <= alone.Generation || now.Member != alone.Member || now.Member == second.Membership().Member {
		f.Errorf("after %v, %v owns %v and %v owns %v", alone, now, first.owned, second.Membership(), second.owned)
	}
	if first.told(client.Revoked) != wantRevoked || first.told(client.Lost) > 0 {
		f.Errorf("the first member was told %v, want %d revoked", first.changes, wantRevoked)
	}
	theirs := []history.Position{{Topic: input, Partition: second.owned[0].Partition}}
	f.wantOutcome(history.Rejected)(first.Commit(f.ctx, theirs, 0))
	second.Close()
	f.eventually(first.owns(2), first)
}
