package protocol

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

const sweepDeadline = 90 * time.Second

// sweptEmpty are the requests that change nothing when all their fields have
// the defaults: their lists are empty, or they only read.
var sweptEmpty = []kmsg.Key{
	kmsg.DescribeGroups, kmsg.ListGroups, kmsg.DeleteGroups, kmsg.ConsumerGroupDescribe,
	kmsg.DescribeProducers, kmsg.DescribeTransactions, kmsg.ListTransactions,
	kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.DeleteRecords, kmsg.CreatePartitions,
	kmsg.DescribeConfigs, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs, kmsg.ListConfigResources,
	kmsg.DescribeCluster, kmsg.DescribeQuorum, kmsg.AlterReplicaLogDirs,
	kmsg.AlterPartitionAssignments, kmsg.ListPartitionReassignments,
	kmsg.CreateACLs, kmsg.DescribeClientQuotas, kmsg.AlterClientQuotas,
	kmsg.DescribeUserSCRAMCredentials, kmsg.AlterUserSCRAMCredentials,
	kmsg.DescribeDelegationToken, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken,
	kmsg.ShareGroupDescribe, kmsg.DescribeShareGroupOffsets, kmsg.StreamsGroupDescribe,
	// With no group, member or session, these can only be refused.
	kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat, kmsg.StreamsGroupHeartbeat, kmsg.ShareFetch, kmsg.ShareAcknowledge,
	kmsg.AlterShareGroupOffsets, kmsg.DeleteShareGroupOffsets, kmsg.StreamsGroupTopologyDescriptionUpdate,
}

// sweptByName returns the requests that need a field set. All that they name is unused.
func sweptByName(unused string) []kmsg.Request {
	return []kmsg.Request{
		&kmsg.FindCoordinatorRequest{CoordinatorKey: unused, CoordinatorKeys: []string{unused}},
		// An unknown member id keeps the join from making a group.
		&kmsg.JoinGroupRequest{
			Group: unused, MemberID: unused, SessionTimeoutMillis: 30_000, RebalanceTimeoutMillis: 30_000,
			ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
		},
		&kmsg.SyncGroupRequest{Group: unused, MemberID: unused},
		&kmsg.HeartbeatRequest{Group: unused, MemberID: unused},
		&kmsg.LeaveGroupRequest{Group: unused, MemberID: unused, Members: []kmsg.LeaveGroupRequestMember{{MemberID: unused}}},
		&kmsg.OffsetCommitRequest{Group: unused, MemberID: unused},
		&kmsg.OffsetFetchRequest{Group: unused, Topics: []kmsg.OffsetFetchRequestTopic{}, Groups: []kmsg.OffsetFetchRequestGroup{{Group: unused, MemberEpoch: -1}}},
		&kmsg.OffsetDeleteRequest{Group: unused},
		&kmsg.AddPartitionsToTxnRequest{TransactionalID: unused, Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{TransactionalID: unused}}},
		&kmsg.AddOffsetsToTxnRequest{TransactionalID: unused, Group: unused},
		&kmsg.EndTxnRequest{TransactionalID: unused},
		&kmsg.TxnOffsetCommitRequest{TransactionalID: unused, Group: unused},
		&kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{}},
		&kmsg.DescribeTopicPartitionsRequest{Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: unused}}, ResponsePartitionLimit: 1},
		&kmsg.DescribeACLsRequest{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: &unused, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
		},
	}
}

// sweep sends only requests that are known to be harmless, so one that the
// protocol gains later is left out until it is listed. The test beside this
// file names each request that is left out, and why.
func sweep(c *check.C) {
	requests := harmlessRequests(c.Name())
	conn := c.Any()
	for _, key := range slices.Sorted(maps.Keys(requests)) {
		if !c.Advertises(key) {
			continue
		}
		eachVersion(c, key, 0, func(version int16) {
			raw, id := frame(c, conn, requests[key], check.At(version))
			conn.Write("a harmless "+key.Name(), raw)
			readReply(c, conn, requests[key], id)
		})
	}
	wantServing(c, conn)
}

func harmlessRequests(unused string) map[kmsg.Key]kmsg.Request {
	requests := map[kmsg.Key]kmsg.Request{}
	for _, key := range sweptEmpty {
		requests[key] = key.Request()
	}
	for _, request := range sweptByName(unused) {
		requests[kmsg.Key(request.Key())] = request
	}
	return requests
}
