package groups

import (
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var coordinatorCases = check.InArea("groups",
	check.Case{
		Name: "every broker names the same coordinator, at its advertised address",
		Why:  "Members that ask different brokers would otherwise form two groups and both read every partition.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			for _, broker := range c.Brokers() {
				c.Step("asking broker %d", broker)
				wantCoordinator(c, c.Conn(broker), g, check.From(0))
			}
		},
	},
	check.Case{
		Name: "one request finds the coordinators of several groups",
		Why:  "Admin clients look up all their groups at once, and match the answers by key.",
		Run: func(c *check.C) {
			request, want := &kmsg.FindCoordinatorRequest{}, map[string]int32{}
			for range 4 {
				g := groupkit.New(c)
				request.CoordinatorKeys, want[g.ID] = append(request.CoordinatorKeys, g.ID), g.Coordinator
			}
			var keys []string
			for _, found := range check.Do(c.Any(), request, check.From(4)).Coordinators {
				c.OK(found.ErrorCode)
				check.Equal(c, "the coordinator of "+found.Key, found.NodeID, want[found.Key])
				keys = append(keys, found.Key)
			}
			check.EqualList(c, "the keys", slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(want)))
		},
	},
	check.Case{
		Name: "a broker that is not the coordinator turns members away",
		Why:  "NOT_COORDINATOR is what makes a member look for the coordinator again after it has moved.",
		Run: func(c *check.C) {
			c.NeedBrokers(2)
			m := groupkit.Alone(c)
			m.Conn = c.Conn(otherBroker(c, m.Group))
			c.Code(m.Heartbeat(), kerr.NotCoordinator)
			c.Code(m.Sync().ErrorCode, kerr.NotCoordinator)
			c.Code(m.TryJoin(), kerr.NotCoordinator)
			c.Code(m.Leave(), kerr.NotCoordinator)
		},
	},
)

func otherBroker(c *check.C, g *groupkit.Group) int32 {
	return slices.DeleteFunc(c.Brokers(), func(id int32) bool { return id == g.Coordinator })[0]
}

func wantCoordinator(c *check.C, conn *check.Conn, g *groupkit.Group, versions check.Versions) {
	var found kmsg.FindCoordinatorResponseCoordinator
	c.OK(kit.UntilLoaded(c, func() int16 {
		reply := check.Do(conn, &kmsg.FindCoordinatorRequest{CoordinatorKey: g.ID, CoordinatorKeys: []string{g.ID}}, versions)
		found = kmsg.FindCoordinatorResponseCoordinator{NodeID: reply.NodeID, Host: reply.Host, Port: reply.Port, ErrorCode: reply.ErrorCode}
		if reply.Version >= 4 {
			found = check.One(c, "coordinators", reply.Coordinators)
		}
		return found.ErrorCode
	}))
	check.Equal(c, "the coordinator", found.NodeID, g.Coordinator)
	check.Equal(c, "its address", net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port))), c.Address(g.Coordinator))
}
