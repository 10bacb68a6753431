package replication

import (
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var routingCases = check.InArea("replication",
	check.Case{
		Name: "a follower refuses a write as not the leader",
		Why:  "That error makes a producer refresh its metadata and resend, which is safe only if nothing was stored.",
		Run: func(c *check.C) {
			p := replicated(c, 2)
			c.Code(via(p, follower(c, p)).Try(kit.Values("astray")).ErrorCode, kerr.NotLeaderForPartition)
			check.Equal(c, "the base offset of the next write", p.Append(kit.Values("a")), 0)
		},
	},
	check.Case{
		Name: "a follower refuses offset lookups, and fetches before version 11, as not the leader",
		Why:  "A consumer with stale metadata would otherwise take a lagging copy's end for the end of the partition.",
		Run: func(c *check.C) {
			p := replicated(c, 2)
			p.Append(kit.Values("a"))
			astray := via(p, follower(c, p))
			c.Code(astray.ListOffsets(p.ListOffsetsRequest(kit.Latest)).ErrorCode, kerr.NotLeaderForPartition)
			c.Code(astray.Fetch(p.FetchRequest(0), check.UpTo(10)).ErrorCode, kerr.NotLeaderForPartition)
		},
	},
	check.Case{
		Name: "a follower serves a consumer's fetch from version 11",
		Why:  "A consumer that reads from the replica in its own rack must get the leader's records at the leader's offsets.",
		Run: func(c *check.C) {
			p := replicated(c, 2)
			c.Version(kmsg.Fetch, check.From(11))
			p.Append(kit.Values("a", "b"))
			// The follower has the records already, but learns the high watermark later.
			c.Eventually(func() { via(p, follower(c, p)).WantValues("a", "b") })
		},
	},
	check.Case{
		Name: "a broker with no replica of a partition answers that it is not the leader",
		Why:  "Told that the topic is unknown, a client with stale metadata may give up on a topic that exists.",
		Run: func(c *check.C) {
			p := replicated(c, 1)
			astray := via(p, without(c.Brokers(), p.Replicas...)[0])
			c.Code(astray.Try(kit.Values("astray")).ErrorCode, kerr.NotLeaderForPartition)
			c.Code(astray.Fetch(p.FetchRequest(0)).ErrorCode, kerr.NotLeaderForPartition)
			c.Code(astray.ListOffsets(p.ListOffsetsRequest(kit.Latest)).ErrorCode, kerr.NotLeaderForPartition)
		},
	},
	check.Case{
		Name: "a write refused by a follower names the leader, its epoch and its address",
		Why:  "With that hint a producer resends at once, and saves a round of metadata at each change of leader.",
		Run: func(c *check.C) {
			needEpochs(c)
			p := replicated(c, 2)
			reply := check.Do(c.Conn(follower(c, p)), p.ProduceRequest(kit.Values("astray").Bytes()), check.From(10))
			answer := kit.Produced(c, reply)
			c.Code(answer.ErrorCode, kerr.NotLeaderForPartition)
			check.Equal(c, "the hinted leader", answer.CurrentLeader.LeaderID, p.Leader)
			check.Equal(c, "the hinted epoch", answer.CurrentLeader.LeaderEpoch, p.Epoch)
			addresses := map[int32]string{}
			for _, b := range reply.Brokers {
				addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
			}
			check.Equal(c, "the hinted address", addresses[p.Leader], c.Address(p.Leader))
		},
	},
)
