package admin

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const controllerEndpoints = 2

var clusterCases = check.InArea("cluster",
	check.Case{
		Name: "every broker describes the cluster as the metadata does",
		Why:  "Admin clients use either request, and take a different cluster id for a different cluster.",
		Run: func(c *check.C) {
			for _, broker := range c.Brokers() {
				c.Step("broker %d", broker)
				wantClusterDescribed(c, broker)
			}
		},
	},
	check.Case{
		Name: "a broker asked to describe the controllers' endpoints says that it is the wrong kind",
		Why:  "A tool given a broker's address as --bootstrap-controller must not take brokers for controllers.",
		Run: func(c *check.C) {
			reply := check.Do(c.Any(), &kmsg.DescribeClusterRequest{EndpointType: controllerEndpoints}, check.From(1))
			c.Code(reply.ErrorCode, kerr.MismatchedEndpointType)
		},
	},
	check.Case{
		Name: "a partition's size in its log folder grows with what is written",
		Why:  "Consoles and balancers take the size of a topic from here.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "compression.type=producer")
			before := sizeOnDisk(c, p)
			batch := kit.Values(strings.Repeat("x", 5000))
			p.Append(batch)
			grown := sizeOnDisk(c, p) - before
			check.That(c, "the growth in bytes", grown, grown >= int64(len(batch.Bytes())), "at least the batch's size")
		},
	},
	check.Case{
		Name: "log folders list the partitions asked for, or all for a null list",
		Why:  "kafka-log-dirs sends null, and a tool that sums the sizes of some partitions must get no others.",
		Run: func(c *check.C) {
			home := c.Brokers()[:1]
			topic := mustCreate(c, assignedRequest(c.TopicName(), home, home), 2)
			indexes := func(request *kmsg.DescribeLogDirsRequest) (found []int32) {
				for _, replica := range replicasOnDisk(c, topic.Partitions[0], request) {
					found = append(found, replica.Partition)
				}
				slices.Sort(found)
				return found
			}
			check.EqualList(c, "the partitions when one is named", indexes(logDirsRequest(topic.Partitions[1])), []int32{1})
			check.EqualList(c, "the partitions for a null list", indexes(&kmsg.DescribeLogDirsRequest{}), []int32{0, 1})
		},
	},
	check.Case{
		Name: "electing a preferred leader that already leads is reported as not needed",
		Why:  "kafka-leader-election counts this answer as success, and the partition must not be disturbed.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			epoch := p.Epoch
			c.Code(electPreferred(c, p.Topic.Name, p.Index), kerr.ElectionNotNeeded)
			p.Topic.Settle()
			check.Equal(c, "the leader epoch", p.Epoch, epoch)
		},
	},
	check.Case{
		Name: "an election for an unknown topic or partition is refused",
		Why:  "An operator's list of partitions may be stale, and the tool reports each one that it missed.",
		Run: func(c *check.C) {
			c.Code(electPreferred(c, c.TopicName(), 0), kerr.UnknownTopicOrPartition)
			c.Code(electPreferred(c, kit.NewPartition(c).Topic.Name, 1), kerr.UnknownTopicOrPartition)
		},
	},
)

func wantClusterDescribed(c *check.C, broker int32, versions ...check.Versions) {
	metadata := check.Do(c.Any(), kit.MetadataRequest(), check.From(2))
	reply := check.Do(c.Conn(broker), kmsg.NewPtrDescribeClusterRequest(), versions...)
	c.OK(reply.ErrorCode)
	check.Equal(c, "the cluster id", reply.ClusterID, text(metadata.ClusterID))
	var ids []int32
	for _, b := range reply.Brokers {
		ids = append(ids, b.NodeID)
		check.Equal(c, "a broker's address", net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))), c.Address(b.NodeID))
	}
	slices.Sort(ids)
	check.EqualList(c, "the brokers", ids, c.Brokers())
	check.That(c, "the controller", reply.ControllerID, slices.Contains(ids, reply.ControllerID), "one of the brokers")
}

func logDirsRequest(p *kit.Partition) *kmsg.DescribeLogDirsRequest {
	return &kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}}}
}

// replicasOnDisk asks the partition's leader, and returns what all its folders list for the partition's topic.
func replicasOnDisk(c *check.C, p *kit.Partition, request *kmsg.DescribeLogDirsRequest, versions ...check.Versions) (found []kmsg.DescribeLogDirsResponseDirTopicPartition) {
	reply := check.Do(p.Conn(), request, versions...)
	c.OK(reply.ErrorCode)
	for _, dir := range reply.Dirs {
		c.OK(dir.ErrorCode)
		for _, topic := range dir.Topics {
			if topic.Topic == p.Topic.Name {
				found = append(found, topic.Partitions...)
			}
		}
	}
	return found
}

func sizeOnDisk(c *check.C, p *kit.Partition, versions ...check.Versions) int64 {
	return check.One(c, "replicas of the partition", replicasOnDisk(c, p, logDirsRequest(p), versions...)).Size
}

func electPreferred(c *check.C, topic string, partition int32, versions ...check.Versions) (code int16) {
	reply := check.Do(c.Controller(), &kmsg.ElectLeadersRequest{
		Topics: []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{partition}}}, TimeoutMillis: kit.TimeoutMillis,
	}, versions...)
	c.OK(reply.ErrorCode)
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode
}
