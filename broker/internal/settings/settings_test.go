package settings

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTopicOverridesNodeOverridesDefault(t *testing.T) {
	node, err := Parse(map[string]string{"flush.messages": "5", "log.segment.bytes": "2048", "auto.create.topics.enable": "FALSE"})
	if err != nil {
		t.Fatal(err)
	}
	overrides := map[string]string{"flush.messages": "1"}
	topic, err := node.ForTopic(overrides)
	if err != nil || topic.FlushMessages != 1 || topic.SegmentBytes != 2048 || topic.FlushMillis != Never {
		t.Errorf("got %+v, %v", topic, err)
	}
	if node.TopicDefaults.FlushMessages != 5 || node.AutoCreateTopics {
		t.Errorf("the node has %+v", node)
	}
	described := node.DescribeTopic(overrides)
	got := described[slices.IndexFunc(described, func(d Description) bool { return d.Name == "flush.messages" })].Layers
	want := []Layer{
		{"flush.messages", "1", kmsg.ConfigSourceDynamicTopicConfig},
		{"log.flush.interval.messages", "5", kmsg.ConfigSourceStaticBrokerConfig},
		{"log.flush.interval.messages", never, kmsg.ConfigSourceDefaultConfig},
	}
	if !slices.Equal(got, want) {
		t.Errorf("described as %v", got)
	}
}

func TestTopicConfigsAreRefusedByName(t *testing.T) {
	for name, value := range map[string]string{
		"cleanup.policy": "shred", "compression.type": "zip", "unclean.leader.election.enable": "maybe", "flush.messages": "0",
		"segment.bytes": "4294967296", "retention.ms": "1h", "min.cleanable.dirty.ratio": "NaN", "log.segment.bytes": "2048", "fetch.path": "portable", "": "",
	} {
		if _, err := new(Node).ForTopic(map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}

func TestAConfigWithoutEffectIsStillChecked(t *testing.T) {
	node, err := Parse(map[string]string{"leader.replication.throttled.replicas": "0:1", "follower.replication.throttled.replicas": "*"})
	if err != nil {
		t.Fatal(err)
	}
	const name = "leader.replication.throttled.replicas"
	overrides := map[string]string{"segment.index.bytes": "1024"}
	if err := node.ApplyEdit(overrides, Edit{kmsg.IncrementalAlterConfigOpAppend, name, "1:2, 0:1"}); err != nil || overrides[name] != "0:1,1:2" {
		t.Errorf("got %v, %v", overrides, err)
	}
	if topic, err := node.ForTopic(overrides); err != nil || topic != node.TopicDefaults {
		t.Errorf("got %+v, %v", topic, err)
	}
	for _, bad := range []map[string]string{
		{name: "all"}, {name: strings.Repeat("0:1,", 10_000)}, {"segment.index.bytes": "3"},
		{"remote.storage.enable": "true"}, {"min.compaction.lag.ms": "2", "max.compaction.lag.ms": "1"},
	} {
		if _, err := node.ForTopic(bad); err == nil {
			t.Errorf("%.60v is accepted", bad)
		}
	}
}
