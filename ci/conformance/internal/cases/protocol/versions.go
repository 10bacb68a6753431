package protocol

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// The oldest versions that carry record batches. Kafka lists Produce from 0, and serves it from 3.
const (
	oldestProduce = 3
	oldestFetch   = 4
)

var versionCases = check.InArea("versions",
	check.Case{
		Name: "every version of ApiVersions lists the same ranges",
		Why:  "What a client may use must not depend on the version in which it asked.",
		Run: func(c *check.C) {
			eachVersion(c, kmsg.ApiVersions, 0, func(version int16) {
				reply := check.Do(c.Any(), apiVersionsRequest(), check.At(version))
				c.OK(reply.ErrorCode)
				ranges := rangesOf(c, reply)
				for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.Produce, kmsg.Fetch} {
					listed := ranges[key]
					listed.Max = min(listed.Max, key.Request().MaxVersion())
					check.Equal(c, "the range of "+key.Name(), listed, c.Advertised(key))
				}
			})
			wantServing(c, c.Any())
		},
	},
	check.Case{
		Name: "every version of Metadata describes a topic",
		Why:  "Clients in use today ask for metadata in every version from 0 up.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			eachVersion(c, kmsg.Metadata, 0, func(version int16) { wantDescribedAt(c, p, version) })
		},
	},
	check.Case{
		Name: "every version of Produce that carries batches appends one",
		Why:  "A producer takes the newest version that it shares with the broker, which may be any of them.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			var sent []string
			eachVersion(c, kmsg.Produce, oldestProduce, func(version int16) {
				value := fmt.Sprint("v", version)
				answer := p.Try(kit.Values(value), check.At(version))
				c.OK(answer.ErrorCode)
				check.Equal(c, "the base offset", answer.BaseOffset, int64(len(sent)))
				check.Equal(c, "the log append time", answer.LogAppendTime, -1)
				if version >= 5 {
					check.Equal(c, "the log start offset", answer.LogStartOffset, 0)
				}
				sent = append(sent, value)
			})
			p.WantValues(sent...)
		},
	},
	check.Case{
		Name: "every version of Fetch that carries batches returns them",
		Why:  "A consumer takes the newest version that it shares with the broker, which may be any of them.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			p.Append(kit.Values("a"))
			p.Append(kit.Values("b", "c"))
			eachVersion(c, kmsg.Fetch, oldestFetch, func(version int16) {
				answer := p.Fetch(p.FetchRequest(1), check.At(version))
				c.OK(answer.ErrorCode)
				check.EqualList(c, "the values", kit.ValuesOf(kit.Decode(c, answer.RecordBatches)), []string{"b", "c"})
				check.Equal(c, "the high watermark", answer.HighWatermark, 3)
				check.Equal(c, "the last stable offset", answer.LastStableOffset, 3)
				check.Equal(c, "the preferred read replica", answer.PreferredReadReplica, -1)
				if version >= 5 {
					check.Equal(c, "the log start offset", answer.LogStartOffset, 0)
				}
			})
		},
	},
	check.Case{
		Name: "every version of ListOffsets finds the start, the end and a time",
		Why:  "A consumer with no committed offset cannot begin without it, whichever version it speaks.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			first := kit.Values("a")
			later := first.Header.MaxTimestamp + 10
			p.Append(first)
			p.Append(kit.NewBatch(kit.Record{Timestamp: later}))
			eachVersion(c, kmsg.ListOffsets, 1, func(version int16) {
				for offset, timestamp := range []int64{kit.Earliest, later, kit.Latest} {
					answer := p.ListOffsets(p.ListOffsetsRequest(timestamp), check.At(version))
					c.OK(answer.ErrorCode)
					check.Equal(c, "the offset", answer.Offset, int64(offset))
				}
			})
		},
	},
	check.Case{
		Name: "every version of InitProducerId gives an id that can write",
		Why:  "Producers are idempotent by default, and send nothing until they have an id.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			var written int64
			eachVersion(c, kmsg.InitProducerID, 0, func(version int16) {
				var reply *kmsg.InitProducerIDResponse
				c.OK(kit.UntilLoaded(c, func() int16 {
					reply = check.Do(c.Any(), kmsg.NewPtrInitProducerIDRequest(), check.At(version))
					return reply.ErrorCode
				}))
				check.That(c, "the producer id", reply.ProducerID, reply.ProducerID >= 0, "0 or more")
				// Under an id that was given before, this would pass for a retry.
				check.Equal(c, "the base offset", p.Append(kit.Values("a").From(reply.ProducerID, reply.ProducerEpoch, 0)), written)
				written++
			})
		},
	},
	check.Case{
		Name: "every version of OffsetForLeaderEpoch finds the end of the current epoch",
		Why:  "Consumers check their position with it after a change of leader, and librdkafka knows only version 2.",
		Run: func(c *check.C) {
			c.Need(kmsg.OffsetForLeaderEpoch)
			p := kit.NewPartition(c)
			p.Append(kit.Values("a", "b"))
			eachVersion(c, kmsg.OffsetForLeaderEpoch, 0, func(version int16) {
				reply := check.Do(p.Conn(), &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
					Topic:      p.Topic.Name,
					Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: p.Epoch, LeaderEpoch: p.Epoch}},
				}}}, check.At(version))
				answer := check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
				c.OK(answer.ErrorCode)
				check.Equal(c, "the end offset", answer.EndOffset, 2)
				if version >= 1 {
					check.Equal(c, "the leader epoch", answer.LeaderEpoch, p.Epoch)
				}
			})
		},
	},
	check.Case{
		Name: "every other advertised request gets a well-formed reply at every version",
		Why:  "A client trusts the advertised ranges, and has no fallback when a version in them is not served.",
		// Each version of each request is a round trip, and some wait for the controller.
		Deadline: sweepDeadline,
		Run:      sweep,
	},
	check.Case{
		Name: "the versions by which librdkafka detects batches and compression are in range",
		Why:  "Before 2.11.1 it looks for these exact versions, and without Produce 0 it silently sends gzip, snappy and lz4 uncompressed.",
		Run: func(c *check.C) {
			wantInRange(c, map[kmsg.Key][]int16{
				kmsg.Produce: {0, 3, 7}, kmsg.Fetch: {4, 10}, kmsg.ListOffsets: {1}, kmsg.InitProducerID: {0},
			})
			p := kit.NewPartition(c)
			c.OK(p.Try(kit.Values("a").Compressed(kit.Gzip), check.At(7)).ErrorCode)
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "the only versions that librdkafka has for transactions are in range",
		Why:  "It cannot run a transaction on a broker that has dropped the first versions of these requests.",
		Run: func(c *check.C) {
			wantInRange(c, map[kmsg.Key][]int16{kmsg.AddPartitionsToTxn: {0}, kmsg.AddOffsetsToTxn: {0}, kmsg.EndTxn: {1}})
			code := check.Do(c.Any(), &kmsg.EndTxnRequest{TransactionalID: c.Name(), Commit: true}, check.At(1)).ErrorCode
			check.That(c, "the error code for committing a transaction that never began", code, code != 0, "an error")
		},
	},
	check.Case{
		Name: "the versions that kafka-go and kafka-python hard-code for metadata and offsets are in range",
		Why:  "They send these whatever the broker advertises, and kafka-python probes with Metadata 0.",
		Run: func(c *check.C) {
			wantInRange(c, map[kmsg.Key][]int16{kmsg.Metadata: {0, 1}, kmsg.ListOffsets: {1}})
			wantDescribedAt(c, kit.NewPartition(c), 1)
		},
	},
	check.Case{
		Name: "the versions that kafka-go hard-codes for groups are in range",
		Why:  "Its group reader sends these whatever the broker advertises.",
		Run: func(c *check.C) {
			wantInRange(c, map[kmsg.Key][]int16{
				kmsg.FindCoordinator: {0}, kmsg.Heartbeat: {0}, kmsg.SyncGroup: {0}, kmsg.LeaveGroup: {0},
				kmsg.OffsetCommit: {2}, kmsg.OffsetFetch: {1},
			})
			// Not a heartbeat, which Kafka accepts from anyone while a coordinator loads.
			code := check.Do(c.Any(), &kmsg.SyncGroupRequest{Group: c.Name(), MemberID: "nobody"}, check.At(0)).ErrorCode
			check.That(c, "the error code for a sync from no member", code, code != 0, "an error")
		},
	},
)

func apiVersionsRequest() *kmsg.ApiVersionsRequest {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "brokerlab", "1.0-rc.1"
	return request
}

func rangesOf(c *check.C, reply *kmsg.ApiVersionsResponse) map[kmsg.Key]check.Versions {
	ranges := map[kmsg.Key]check.Versions{}
	for _, listed := range reply.ApiKeys {
		check.That(c, "a listed range", listed, 0 <= listed.MinVersion && listed.MinVersion <= listed.MaxVersion, "one with a version in it")
		ranges[kmsg.Key(listed.ApiKey)] = check.Versions{Min: listed.MinVersion, Max: listed.MaxVersion}
	}
	check.Equal(c, "the number of distinct requests listed", len(ranges), len(reply.ApiKeys))
	return ranges
}

// wantInRange fails a broker that has dropped one of these versions. One that has not yet reached it is unsupported.
func wantInRange(c *check.C, needed map[kmsg.Key][]int16) {
	for _, key := range slices.Sorted(maps.Keys(needed)) {
		for _, version := range needed[key] {
			c.Version(key, check.From(version))
			oldest := c.Advertised(key).Min
			check.That(c, "the oldest advertised version of "+key.Name(), oldest, oldest <= version, fmt.Sprintf("%d or older", version))
		}
	}
}

func wantDescribedAt(c *check.C, p *kit.Partition, version int16) {
	reply := check.Do(p.Conn(), kit.MetadataRequest(p.Topic.Name), check.At(version))
	c.OK(reply.ErrorCode)
	wantBrokers(c, reply)
	topic := check.One(c, "topics", reply.Topics)
	c.OK(topic.ErrorCode)
	check.Equal(c, "the topic's name", nameOf(topic), p.Topic.Name)
	listed := check.One(c, "partitions", topic.Partitions)
	c.OK(listed.ErrorCode)
	check.Equal(c, "the leader", listed.Leader, p.Leader)
	check.EqualList(c, "the replicas", listed.Replicas, []int32{p.Leader})
	check.EqualList(c, "the in-sync replicas", listed.ISR, []int32{p.Leader})
	if version >= 7 {
		check.Equal(c, "the leader epoch", listed.LeaderEpoch, p.Epoch)
	}
	if version >= 10 {
		check.Equal(c, "the topic id", topic.TopicID, p.Topic.ID)
	}
}
