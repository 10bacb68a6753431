// Package groupkit owns the steps of the classic group protocol that cases
// share: finding a coordinator, forming a group and committing its offsets.
package groupkit

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// Pins holds requests to one version each, for a case that tries them all.
type Pins map[kmsg.Key]int16

// Of returns the versions at which a request may be sent.
func (p Pins) Of(key kmsg.Key) check.Versions {
	if version, pinned := p[key]; pinned {
		return check.At(version)
	}
	return check.From(0)
}

// Group is a group id and the broker that requests about it go to.
type Group struct {
	c           *check.C
	ID          string
	Coordinator int32
	Pins        Pins
}

// New picks an unused group id and waits until its coordinator has loaded. It creates nothing.
func New(c *check.C) *Group {
	c.Need(kmsg.OffsetFetch)
	g := &Group{c: c, ID: c.GroupName(), Pins: Pins{}}
	probe := &kit.Partition{Topic: &kit.Topic{Name: c.Name()}}
	kit.UntilLoaded(c, func() int16 {
		g.Coordinator = kit.FindCoordinator(c, kit.GroupKey, g.ID)
		return g.Fetch(probe).ErrorCode
	})
	return g
}

// Conn returns the case's connection to the coordinator.
func (g *Group) Conn() *check.Conn { return g.c.Conn(g.Coordinator) }

// Describe returns the coordinator's account of the group, whatever its error code.
func (g *Group) Describe() kmsg.DescribeGroupsResponseGroup {
	reply := check.Do(g.Conn(), &kmsg.DescribeGroupsRequest{Groups: []string{g.ID}}, g.Pins.Of(kmsg.DescribeGroups))
	described := check.One(g.c, "groups", reply.Groups)
	check.Equal(g.c, "the described group", described.Group, g.ID)
	return described
}

// WantState fails the case unless the group is in this state with exactly these members.
func (g *Group) WantState(state string, members ...*Member) kmsg.DescribeGroupsResponseGroup {
	described := g.Describe()
	g.c.OK(described.ErrorCode)
	check.Equal(g.c, "the group's state", described.State, state)
	var ids []string
	for _, m := range described.Members {
		ids = append(ids, m.MemberID)
	}
	wantIDs(g.c, "the group's members", ids, members)
	return described
}

// Delete asks for the group to be deleted, and returns the error code.
func (g *Group) Delete() int16 {
	reply := check.Do(g.Conn(), &kmsg.DeleteGroupsRequest{Groups: []string{g.ID}}, g.Pins.Of(kmsg.DeleteGroups))
	answer := check.One(g.c, "groups", reply.Groups)
	check.Equal(g.c, "the group in the reply", answer.Group, g.ID)
	return answer.ErrorCode
}

func wantIDs(c *check.C, about string, got []string, members []*Member) {
	var want []string
	for _, m := range members {
		want = append(want, m.ID)
	}
	slices.Sort(got)
	slices.Sort(want)
	check.EqualList(c, about, got, want)
}
