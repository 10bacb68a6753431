package groupkit

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// NoOffset is what a partition with no commit is said to have.
const NoOffset = -1

// Committed is a partition's part of an OffsetFetch reply, at any version.
type Committed = kmsg.OffsetFetchResponseGroupTopicPartition

// CommitRequest commits one offset for these partitions, from outside the group. It suits any version.
func (g *Group) CommitRequest(offset int64, partitions ...*kit.Partition) *kmsg.OffsetCommitRequest {
	request := &kmsg.OffsetCommitRequest{Group: g.ID, Generation: -1, RetentionTimeMillis: -1}
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: p.Topic.Name, TopicID: p.Topic.ID})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
			Partition: p.Index, Offset: offset, Timestamp: -1, LeaderEpoch: -1,
		})
	}
	return request
}

// SendCommit sends a request for one partition, and returns that partition's error code.
func (g *Group) SendCommit(request *kmsg.OffsetCommitRequest) int16 {
	reply := check.Do(g.Conn(), request, g.Pins.Of(kmsg.OffsetCommit))
	return check.One(g.c, "partitions", check.One(g.c, "topics", reply.Topics).Partitions).ErrorCode
}

// Commit returns the error code of a commit from outside the group.
func (g *Group) Commit(p *kit.Partition, offset int64) int16 {
	return g.SendCommit(g.CommitRequest(offset, p))
}

// Commit returns the error code of a commit in the member's name.
func (m *Member) Commit(p *kit.Partition, offset int64) int16 {
	request := m.Group.CommitRequest(offset, p)
	request.Generation, request.MemberID, request.InstanceID = m.Generation, m.ID, m.InstanceID
	return m.Group.SendCommit(request)
}

// FetchRequest asks for the offsets of these partitions, or with none for all. It suits any version.
func (g *Group) FetchRequest(partitions ...*kit.Partition) *kmsg.OffsetFetchRequest {
	request := &kmsg.OffsetFetchRequest{Group: g.ID}
	group := kmsg.OffsetFetchRequestGroup{Group: g.ID, MemberEpoch: -1}
	for _, p := range partitions {
		indexes := []int32{p.Index}
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: p.Topic.Name, Partitions: indexes})
		group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: p.Topic.Name, TopicID: p.Topic.ID, Partitions: indexes})
	}
	request.Groups = append(request.Groups, group)
	return request
}

// SendFetch sends a request for one group, and returns the reply in the shape of the newer versions.
func (g *Group) SendFetch(request *kmsg.OffsetFetchRequest, versions ...check.Versions) kmsg.OffsetFetchResponseGroup {
	reply := check.Do(g.Conn(), request, append([]check.Versions{g.Pins.Of(kmsg.OffsetFetch)}, versions...)...)
	if reply.Version >= 8 {
		return check.One(g.c, "groups", reply.Groups)
	}
	group := kmsg.OffsetFetchResponseGroup{Group: g.ID, ErrorCode: reply.ErrorCode}
	for _, old := range reply.Topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: old.Topic}
		for _, p := range old.Partitions {
			topic.Partitions = append(topic.Partitions, Committed(p))
		}
		group.Topics = append(group.Topics, topic)
	}
	return group
}

// Fetch returns a partition's committed offset. An error of the whole group is given as the partition's.
func (g *Group) Fetch(p *kit.Partition) Committed { return g.only(g.SendFetch(g.FetchRequest(p))) }

// FetchStable is Fetch for a consumer that will not take an offset which a transaction may yet replace.
func (g *Group) FetchStable(p *kit.Partition) Committed {
	request := g.FetchRequest(p)
	request.RequireStable = true
	return g.only(g.SendFetch(request, check.From(7)))
}

func (g *Group) only(answer kmsg.OffsetFetchResponseGroup) Committed {
	if answer.ErrorCode != 0 {
		return Committed{ErrorCode: answer.ErrorCode}
	}
	return check.One(g.c, "partitions", check.One(g.c, "topics", answer.Topics).Partitions)
}

// WantOffset fails the case unless this is the partition's committed offset.
func (g *Group) WantOffset(p *kit.Partition, offset int64) Committed {
	committed := g.Fetch(p)
	g.c.OK(committed.ErrorCode)
	check.Equal(g.c, "the committed offset", committed.Offset, offset)
	return committed
}

// WantText fails the case unless a nullable string of a reply is there and reads like this.
func WantText(c *check.C, about string, got *string, kafka string) {
	check.That(c, about, got, got != nil && *got == kafka, strconv.Quote(kafka))
}
