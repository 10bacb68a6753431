package replication

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var failoverCases = check.InArea("replication",
	check.Case{
		Name:       "a new leader has every acknowledged write, and fences the old epoch and tells its end",
		Why:        "This is the promise of acks=all, and epochs are how a consumer learns that its position survived.",
		StopsNodes: true,
		Run:        newLeaderKeepsWrites,
	},
	check.Case{
		Name:       "a new leader recognises a retry of any of the last five batches",
		Why:        "A producer resends all it had in flight when the leader died, and each batch must be stored once.",
		StopsNodes: true,
		Run:        newLeaderKnowsRetries,
	},
	check.Case{
		Name:       "below the minimum of in-sync replicas acks=all is refused and acks=1 is hidden, until a replica returns with all it missed",
		Why:        "Nothing may be promised or shown that one more failure would lose, and a replica counted as in sync must be fit to lead.",
		StopsNodes: true,
		Run:        inSyncSetShrinksAndGrows,
	},
	check.Case{
		Name:       "a partition whose only replica is down has no leader, and comes back whole",
		Why:        "Clients wait out a partition with no leader, whereas an empty stand-in would reset their offsets.",
		StopsNodes: true,
		Run:        onlyReplicaReturns,
	},
)

func newLeaderKeepsWrites(c *check.C) {
	needEpochs(c)
	c.Version(kmsg.OffsetForLeaderEpoch, check.From(2))
	c.Version(kmsg.Fetch, check.From(9))
	c.Version(kmsg.ListOffsets, check.From(4))
	p := replicated(c, 3, "min.insync.replicas=2")
	p.Append(kit.Values("a", "b"))
	p.Append(kit.Values("c"))
	old := p.Epoch
	killLeader(c, p)

	c.Step("the log")
	check.That(c, "the leader epoch", p.Epoch, p.Epoch > old, "above the dead leader's")
	p.WantValues("a", "b", "c")
	check.Equal(c, "the base offset of the next write", p.Append(kit.Values("d")), 3)
	var stamped []int32
	for _, batch := range p.Read(0) {
		stamped = append(stamped, batch.Header.PartitionLeaderEpoch)
	}
	check.EqualList(c, "the epochs of the batches", stamped, []int32{old, old, p.Epoch})

	c.Step("the ends of the epochs")
	wantEpochEnd(c, p, old, 3)
	wantEpochEnd(c, p, p.Epoch, 4)

	c.Step("a client still in the old epoch")
	fetch, lookup := p.FetchRequest(0), p.ListOffsetsRequest(kit.Latest)
	fetch.Topics[0].Partitions[0].CurrentLeaderEpoch = old
	lookup.Topics[0].Partitions[0].CurrentLeaderEpoch = old
	c.Code(p.Fetch(fetch).ErrorCode, kerr.FencedLeaderEpoch)
	c.Code(p.ListOffsets(lookup).ErrorCode, kerr.FencedLeaderEpoch)
	c.Code(endOfEpoch(c, p, old, old).ErrorCode, kerr.FencedLeaderEpoch)
}

func newLeaderKnowsRetries(c *check.C) {
	p := replicated(c, 3, "min.insync.replicas=2")
	id, epoch := kit.NewProducer(c)
	var inFlight []*kit.Batch
	for sequence, value := range []string{"a", "b", "c", "d", "e"} {
		batch := kit.Values(value).From(id, epoch, int32(sequence))
		p.Append(batch)
		inFlight = append(inFlight, batch)
	}
	killLeader(c, p)
	for offset, batch := range inFlight {
		check.Equal(c, "the base offset of a retry", p.Append(batch), int64(offset))
	}
	c.Code(p.Try(kit.Values("after a gap").From(id, epoch, 6)).ErrorCode, kerr.OutOfOrderSequenceNumber)
	p.Append(kit.Values("f").From(id, epoch, 5))
	p.WantValues("a", "b", "c", "d", "e", "f")
}

func inSyncSetShrinksAndGrows(c *check.C) {
	p := replicated(c, 2, "min.insync.replicas=2")
	id, epoch := kit.NewProducer(c)
	// The log starts empty. A successor below the minimum cannot raise its high
	// watermark, so whether it showed earlier writes would be a matter of timing.
	away := killLeader(c, p)

	c.Step("with one replica down")
	awaitInSync(c, p, without(p.Replicas, away))
	refused := kit.Values("refused at first").From(id, epoch, 0)
	c.Code(p.Try(refused).ErrorCode, kerr.NotEnoughReplicas)
	check.Equal(c, "the base offset with acks=1", appendToLeaderOnly(c, p, "meanwhile"), 0)
	p.WantValues()

	c.Step("after its return")
	c.Start(away)
	awaitInSync(c, p, p.Replicas)
	c.Eventually(func() { p.WantValues("meanwhile") })
	check.Equal(c, "the base offset of the refused batch, sent again", p.Append(refused), 1)

	c.Step("with the returned replica as leader")
	handBack(c, p, away)
	p.WantValues("meanwhile", "refused at first")
}

// handBack makes the first of a partition's two replicas its leader again. An
// election is quicker than a second death, but the case is not about elections.
func handBack(c *check.C, p *kit.Partition, preferred int32) {
	if c.Advertises(kmsg.ElectLeaders) {
		reply := check.Do(c.Controller(), &kmsg.ElectLeadersRequest{
			Topics: []kmsg.ElectLeadersRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}}, TimeoutMillis: kit.TimeoutMillis,
		})
		// The cluster may have rebalanced its leaders by itself.
		c.Code(check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode, nil, kerr.ElectionNotNeeded)
	} else if p.Leader != preferred {
		successor := p.Leader
		c.Kill(successor)
		c.Eventually(func() { check.Equal(c, "the leader", listed(c, p, preferred).Leader, preferred) })
		// Below the minimum, the new leader could not raise its high watermark.
		c.Start(successor)
	}
	c.Eventually(func() { check.Equal(c, "the leader", listed(c, p, preferred).Leader, preferred) })
	p.Topic.Settle()
}

func onlyReplicaReturns(c *check.C) {
	p := replicated(c, 1)
	p.Append(kit.Values("a", "b"))
	home := p.Leader
	c.Kill(home)

	c.Step("while it is down")
	for _, broker := range c.Live() {
		c.Eventually(func() { check.Equal(c, "the leader", listed(c, p, broker).Leader, -1) })
		orphan := listed(c, p, broker)
		c.Code(orphan.ErrorCode, kerr.LeaderNotAvailable)
		check.EqualList(c, "the replicas", orphan.Replicas, []int32{home})
		if c.Version(kmsg.Metadata) >= 5 {
			check.EqualList(c, "the offline replicas", orphan.OfflineReplicas, []int32{home})
		}
		brokers := check.Do(c.Conn(broker), kit.MetadataRequest()).Brokers
		dead := slices.ContainsFunc(brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == home })
		check.That(c, "the listed brokers", brokers, !dead, "only the live ones")
		c.Code(via(p, broker).Try(kit.Values("astray")).ErrorCode, kerr.NotLeaderForPartition)
	}

	c.Step("after its return")
	c.Start(home)
	p.Topic.Settle()
	p.WantValues("a", "b")
	check.Equal(c, "the base offset of the next write", p.Append(kit.Values("c")), 2)
}
