package groups

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// shortTimeout is the least session that Kafka allows by default. A busy
// machine does not stall for that long between two steps of a case.
const shortTimeout = 6 * time.Second

var timeoutCases = check.InArea("groups",
	check.Case{
		Name: "a silent member is removed when its session ends, and not before",
		Why:  "The partitions of a consumer that crashed stay unread until then.",
		Run: func(c *check.C) {
			wantSessionToEnd(c, groupkit.New(c).NewMember())
		},
	},
	check.Case{
		Name: "a silent static member is removed when its session ends",
		Why:  "Static members do not leave when they stop, so nothing else frees their partitions.",
		Run: func(c *check.C) {
			wantSessionToEnd(c, groupkit.New(c).NewStaticMember("silent"))
		},
	},
	check.Case{
		Name: "heartbeats keep a member for longer than its session timeout",
		Why:  "A healthy consumer would otherwise lose its partitions once every session.",
		Run: func(c *check.C) {
			m := groupkit.Form(withShortSession(c, groupkit.New(c).NewMember()))
			heartbeatPastSession(c, m, nil)
		},
	},
	check.Case{
		Name: "a member whose join is held outlasts its session timeout",
		Why:  "It cannot heartbeat while it waits, and a slow peer may take minutes to rejoin.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			slow, waiting := g.NewMember(), withShortSession(c, g.NewMember())
			groupkit.Form(slow, waiting)
			waiting.Metadata = groupkit.Subscription(c)
			waiting.StartJoin()
			slow.AwaitRebalance()
			heartbeatPastSession(c, slow, kerr.RebalanceInProgress)
			slow.Join()
			waiting.FinishJoin()
			groupkit.Assign(slow, waiting)
		},
	},
	check.Case{
		Name: "a member that does not rejoin within the rebalance timeout is removed",
		Why:  "A consumer stuck in its own code has a live session, and must not hold up the group for ever.",
		Run: func(c *check.C) {
			stuck := groupkit.New(c).NewMember()
			newcomer := rebalanceWithout(c, stuck)
			newcomer.WantLeads(newcomer)
			c.Code(stuck.Heartbeat(), kerr.UnknownMemberID)
		},
	},
	check.Case{
		Name: "a static member that misses a rebalance keeps its place",
		Why:  "An instance that is restarting must still be given partitions, or its return moves them all again.",
		Run: func(c *check.C) {
			away := groupkit.New(c).NewStaticMember("away")
			newcomer := rebalanceWithout(c, away)
			newcomer.WantLeads(newcomer, away)
		},
	},
	check.Case{
		Name: "a leader that never assigns is removed after the rebalance timeout",
		Why:  "Its followers are held in their syncs, and read nothing until they are sent to rejoin.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			leader, follower := g.NewMember(), g.NewMember()
			leader.RebalanceTimeout, follower.RebalanceTimeout = shortTimeout, shortTimeout
			if groupkit.Rebalance(follower, groupkit.Form(leader)) == follower {
				leader, follower = follower, leader
			}
			c.Code(follower.Sync().ErrorCode, kerr.RebalanceInProgress)
			follower.Join()
			follower.WantLeads(follower)
			c.Code(leader.Heartbeat(), kerr.UnknownMemberID)
		},
	},
)

func withShortSession(c *check.C, m *groupkit.Member) *groupkit.Member {
	c.NeedAtMost("group.min.session.timeout.ms", shortTimeout.Milliseconds())
	m.SessionTimeout = shortTimeout
	return m
}

func wantSessionToEnd(c *check.C, silent *groupkit.Member) {
	survivor := silent.Group.NewMember()
	groupkit.Form(survivor, withShortSession(c, silent))
	lastHeard := time.Now()
	c.OK(silent.Heartbeat())
	survivor.AwaitRebalance()
	wantWaited(c, "the time from the last heartbeat to the rebalance", lastHeard)
	survivor.Join()
	survivor.WantLeads(survivor)
	c.Code(silent.Heartbeat(), kerr.UnknownMemberID)
}

// heartbeatPastSession heartbeats for longer than shortTimeout, and wants the same answer each time.
func heartbeatPastSession(c *check.C, m *groupkit.Member, answer *kerr.Error) {
	const interval = 250 * time.Millisecond
	for began := time.Now(); time.Since(began) < shortTimeout+time.Second; {
		m.Conn.WantSilence(interval)
		c.Code(m.Heartbeat(), answer)
	}
}

// rebalanceWithout forms a group of one member, and returns a second whose join the first ignored.
func rebalanceWithout(c *check.C, absent *groupkit.Member) *groupkit.Member {
	c.Version(kmsg.JoinGroup, check.From(1))
	newcomer := absent.Group.NewMember()
	absent.RebalanceTimeout, newcomer.RebalanceTimeout = shortTimeout, shortTimeout
	groupkit.Form(absent)
	began := time.Now()
	newcomer.Join()
	wantWaited(c, "the time that the join took", began)
	return newcomer
}

func wantWaited(c *check.C, about string, since time.Time) {
	const timerSlack = 500 * time.Millisecond
	waited := time.Since(since)
	check.That(c, about, waited, waited >= shortTimeout-timerSlack, "no less than "+shortTimeout.String())
}
