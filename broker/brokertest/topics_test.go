package brokertest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestEveryPartitionServesAsSoonAsItIsCreated(t *testing.T) {
	f := newFixture(t)
	must(t, f.CreateTopic(f.ctx, "wide", 6, map[string]string{"min.insync.replicas": "3"}))
	served := 0
	for _, node := range f.Nodes() {
		asked := kmsg.ListOffsetsRequestTopic{Topic: "wide"}
		for i := range int32(6) {
			asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: i, Timestamp: -1})
		}
		resp := &kmsg.ListOffsetsResponse{Version: 1}
		must(t, exchange(f.ctx, f.addr(node), &kmsg.ListOffsetsRequest{Version: 1, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{asked}}, resp))
		for _, p := range resp.Topics[0].Partitions {
			if p.ErrorCode == 0 {
				served++
			}
		}
	}
	created, err := topicOn(f.runOf("1"), "wide")
	must(t, err)
	if served != 6 || created.MinInSync != 3 {
		t.Fatalf("%d partitions serve, with a minimum of %d in sync", served, created.MinInSync)
	}
}

func TestCreateTopicWorksAroundADeadNode(t *testing.T) {
	f := newFixture(t)
	f.do(f.Kill, "1")
	must(t, f.CreateTopic(f.ctx, "late", 3, nil))
	for _, p := range f.metadata("2").Topics[0].Partitions {
		if p.Leader != 2 && p.Leader != 3 {
			t.Errorf("partition %d is led by %d", p.Partition, p.Leader)
		}
	}
}

func TestCreateTopicSaysWhyNot(t *testing.T) {
	f := newFixture(t, WithNodes(1))
	wantError(t, f.CreateTopic(f.ctx, topic, 1, nil), "exists already")
	wantError(t, f.CreateTopic(f.ctx, "a b", 1, nil), "ASCII letters")
	wantError(t, f.CreateTopic(f.ctx, "none", 0, nil), "partitions, not 0")
	wantError(t, f.CreateTopic(f.ctx, "odd", 1, map[string]string{"colour": "red"}), `"colour"`)
}
