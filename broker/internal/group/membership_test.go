package group

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestInitialDelayGrowsWhileMembersArriveUpToTheRebalanceTimeout(t *testing.T) {
	for arrivals, want := range map[int]time.Duration{0: 3 * time.Second, 1: 6 * time.Second, 2: 9 * time.Second, 40: rebalance} {
		b := newBench(t)
		b.settings.InitialRebalanceDelayMillis = 3000
		first, began := b.consumer(), b.now
		for first.join(); first.joined == nil; b.pass(3 * time.Second) {
			if len(b.m.groups["g"].members) <= arrivals {
				b.consumer().join()
			}
		}
		if waited := b.now.Sub(began); waited != want {
			t.Errorf("with %d arrivals the first join took %v, want %v", arrivals, waited, want)
		}
	}
}

func TestSessionEndsOnTimeAndCommitsRenewIt(t *testing.T) {
	b := newBench(t)
	c := b.consumer()
	b.form(c)
	b.pass(session - 1)
	b.must(b.commit(c.Claim, t0, 1))
	b.pass(session - 1)
	b.wantGroup(Stable, 1)
	b.pass(1)
	b.wantGroup(Empty, 0)
}

func TestRebalanceWaitsForAnInvitedMemberUntilItsSessionEnds(t *testing.T) {
	b := newBench(t)
	leader, invited := b.consumer(), b.consumer()
	b.form(leader)
	invited.request.Handshake = true
	b.want(invited.join().Err, kerr.MemberIDRequired)
	leader.join()
	b.pass(session - 1)
	b.wantGroup(Preparing, 1)
	b.pass(1)
	b.wantGroup(Completing, 1)
	b.want(invited.join().Err, kerr.UnknownMemberID)
}

func TestInvitationsAreBoundedAndLeaveNothingBehind(t *testing.T) {
	b := newBench(t)
	for i := range maxInvitations + 50 {
		c := b.consumer()
		c.Group, c.request.Handshake = fmt.Sprint(i), true
		b.want(c.join().Err, kerr.MemberIDRequired)
	}
	if len(b.m.groups) != maxInvitations {
		t.Errorf("%d groups are kept, want %d", len(b.m.groups), maxInvitations)
	}
	if b.pass(session); len(b.m.groups)+len(b.m.timers)+len(b.log) != 0 {
		t.Errorf("%d groups, %d timers and %d batches are left", len(b.m.groups), len(b.m.timers), len(b.log))
	}
}

func TestFullGroupRefusesNewcomersButNotARestart(t *testing.T) {
	b := newBench(t)
	b.settings.MaxSize = 2
	leader := b.consumer()
	b.form(leader, b.static())
	b.want(b.consumer().join().Err, kerr.GroupMaxSizeReached)
	b.must(b.static().join().Err)
	b.wantGroup(Stable, 2)

	b.settings.MaxSize = 1
	b.failOver()
	b.want(leader.heartbeat(), kerr.RebalanceInProgress)
	leader.join()
	b.want(b.static().join().Err, kerr.GroupMaxSizeReached)
	b.pass(session)
	b.wantGroup(Completing, 1)
}

func TestJoinsThatNoRecordCouldHoldAreRefused(t *testing.T) {
	long := strings.Repeat("x", maxNameBytes+1)
	for want, spoil := range map[error][]func(*consumer){
		kerr.InvalidGroupID:      {func(c *consumer) { c.Group = long }},
		kerr.GroupMaxSizeReached: {func(c *consumer) { c.request.Protocols[0].Metadata = make([]byte, maxGroupBytes) }},
		kerr.InvalidRequest: {
			func(c *consumer) { c.InstanceID = &long },
			func(c *consumer) { c.request.ProtocolType = long },
			func(c *consumer) { c.request.Protocols[0].Name = long },
		},
	} {
		for _, change := range spoil {
			b := newBench(t)
			c := b.consumer()
			change(c)
			if b.want(c.join().Err, want); len(b.m.groups) > 0 {
				t.Errorf("a join refused with %v left a group", want)
			}
		}
	}
	b := newBench(t)
	c := b.consumer()
	c.request.ClientID = long[1:]
	b.form(c)
	b.failOver()
	b.must(c.heartbeat())
}

func TestReplacingAStaticMemberFencesItsHeldRequests(t *testing.T) {
	b := newBench(t)
	leader, first, second := b.consumer(), b.static(), b.static()
	b.form(leader)
	first.join()
	second.join()
	b.want(first.joined.Err, kerr.FencedInstanceID)
	leader.join()
	second.sync()
	b.static().join()
	b.want(second.synced.Err, kerr.FencedInstanceID)
	b.wantGroup(Preparing, 2)
}

func TestStableGroupOutlivesItsCoordinator(t *testing.T) {
	b := newBench(t)
	leader, old, restarted := b.consumer(), b.static(), b.static()
	b.form(leader, old)
	b.must(restarted.join().Err)
	b.pass(session - 1)
	b.failOver()
	b.pass(session - 1)
	b.must(leader.heartbeat())
	b.want(old.heartbeat(), kerr.FencedInstanceID)
	if got := restarted.sync(); got.Err != nil || string(got.Assignment) != old.MemberID {
		t.Errorf("the restarted member got %+v, want what %s had", got, old.MemberID)
	}
	leader.beatFor(session)
	b.wantGroup(Preparing, 1)
}

func TestGenerationThatWasNeverAssignedIsNotGivenOutAgain(t *testing.T) {
	b := newBench(t)
	leader, newcomer := b.consumer(), b.static()
	b.form(leader)
	newcomer.join()
	announced := leader.join().Generation
	b.failOver()
	b.want(leader.sync().Err, kerr.RebalanceInProgress)
	newcomer.join()
	if got := leader.join(); got.Generation != announced+1 || len(got.Members) != 2 {
		t.Errorf("after generation %d came %+v", announced, got)
	}
}

func TestMemberThatNeverSyncsIsRemoved(t *testing.T) {
	b := newBench(t)
	leader, idle := b.consumer(), b.consumer()
	idle.request.SessionTimeout = time.Hour
	b.form(leader)
	idle.join()
	leader.join()
	leader.sync()
	leader.beatFor(rebalance - 1)
	b.wantGroup(Stable, 2)
	b.pass(1)
	b.wantGroup(Preparing, 1)
}
