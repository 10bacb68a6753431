package replication

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var commitCases = check.InArea("commits", check.Case{
	Name:       "a committed offset survives the death of its coordinator",
	Why:        "A group that loses an acknowledged commit processes records again, or skips to the end.",
	StopsNodes: true,
	Run:        commitSurvives,
})

// askCoordinator finds the coordinator anew for each try, as clients do while one is moving.
func askCoordinator(c *check.C, kind int8, key string, request func(*check.Conn) (code int16)) {
	c.OK(kit.UntilLoaded(c, func() int16 { return request(c.Conn(kit.FindCoordinator(c, kind, key))) }))
}

func commitSurvives(c *check.C) {
	c.Need(kmsg.FindCoordinator, kmsg.OffsetCommit, kmsg.OffsetFetch)
	c.NeedBrokers(3)
	partitions, group := kit.NewTopic(c, 2, 3).Partitions, c.GroupName()
	before, after := partitions[0], partitions[1]
	commit(c, group, before, 3)
	commit(c, group, before, 7)
	c.Kill(kit.FindCoordinator(c, kit.GroupKey, group))
	// The write comes first. Kafka's new coordinator answers as of the high watermark that it saw
	// while loading, and if it misses the rise that follows, only the next write moves it on.
	commit(c, group, after, 9)
	check.Equal(c, "the offset from before the death", committed(c, group, before), 7)
	check.Equal(c, "the offset from after the death", committed(c, group, after), 9)
}

func commit(c *check.C, group string, p *kit.Partition, offset int64) {
	request := &kmsg.OffsetCommitRequest{Group: group, Generation: -1, RetentionTimeMillis: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: p.Topic.Name, TopicID: p.Topic.ID,
		Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: p.Index, Offset: offset, LeaderEpoch: noEpoch}},
	}}}
	askCoordinator(c, kit.GroupKey, group, func(conn *check.Conn) int16 {
		return check.One(c, "partitions", check.One(c, "topics", check.Do(conn, request, check.From(2)).Topics).Partitions).ErrorCode
	})
}

func committed(c *check.C, group string, p *kit.Partition) int64 {
	request := &kmsg.OffsetFetchRequest{Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}}}
	var reply *kmsg.OffsetFetchResponse
	askCoordinator(c, kit.GroupKey, group, func(conn *check.Conn) int16 {
		reply = check.Do(conn, request, check.Versions{Min: 2, Max: 7})
		return reply.ErrorCode
	})
	answer := check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
	c.OK(answer.ErrorCode)
	return answer.Offset
}
