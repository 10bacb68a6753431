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
