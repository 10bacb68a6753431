package admin

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var describeConfigCases = check.InArea("configs",
	check.Case{
		Name: "a topic's own settings are described as its own, and no others are",
		Why:  "Tools that reconcile or mirror topics copy exactly the settings that have this source.",
		Run: func(c *check.C) {
			own := []string{"max.message.bytes=5000", "retention.ms=86400001"}
			awaitOverrides(c, kit.NewPartition(c, own...).Topic.Name, own...)
		},
	},
	check.Case{
		Name: "a topic's common settings are described even if they were never set",
		Why:  "Kafka Connect and Streams read cleanup.policy and its like to check a topic, and fail if one is absent.",
		Run: func(c *check.C) {
			resource := describe(c, c.Any(), describeTopic(kit.NewPartition(c).Topic.Name), check.From(1))
			for _, name := range []string{
				"cleanup.policy", "compression.type", "delete.retention.ms", "max.message.bytes", "message.timestamp.type",
				"min.compaction.lag.ms", "min.insync.replicas", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms",
			} {
				config := configNamed(c, resource, name)
				check.That(c, name, config.Value, config.Value != nil && *config.Value != "", "a value")
				check.That(c, "the source of "+name, config.Source, config.Source > kmsg.ConfigSourceDynamicTopicConfig, "the broker or a default")
			}
		},
	},
	check.Case{
		Name: "describing settings by name returns those that exist and no others",
		Why:  "A client asks for what it needs, including names that only newer brokers have.",
		Run: func(c *check.C) {
			request := describeTopic(kit.NewPartition(c).Topic.Name, "retention.ms", "no.such.setting")
			check.Equal(c, "the setting", check.One(c, "settings", describe(c, c.Any(), request).Configs).Name, "retention.ms")
		},
	},
	check.Case{
		Name: "a setting's synonyms start with the value in force",
		Why:  "kafka-configs prints them in order of precedence, to show where a value comes from.",
		Run: func(c *check.C) {
			request := describeTopic(kit.NewPartition(c, "retention.ms=86400001").Topic.Name, "retention.ms")
			request.IncludeSynonyms = true
			synonyms := configNamed(c, describe(c, c.Any(), request, check.From(1)), "retention.ms").ConfigSynonyms
			check.That(c, "the synonyms", synonyms, len(synonyms) > 0, "at least the topic's own setting")
			check.Equal(c, "the first synonym", synonyms[0].Name+"="+text(synonyms[0].Value), "retention.ms=86400001")
			check.Equal(c, "its source", synonyms[0].Source, kmsg.ConfigSourceDynamicTopicConfig)
		},
	},
	check.Case{
		Name: "a topic's settings are described with their types, as writable and not secret",
		Why:  "Consoles choose an editor by the type, and hide or lock a setting by these flags.",
		Run: func(c *check.C) {
			resource := describe(c, c.Any(), describeTopic(kit.NewPartition(c).Topic.Name), check.From(3))
			for name, kind := range map[string]kmsg.ConfigType{
				"cleanup.policy": kmsg.ConfigTypeList, "compression.type": kmsg.ConfigTypeString,
				"max.message.bytes": kmsg.ConfigTypeInt, "retention.ms": kmsg.ConfigTypeLong,
			} {
				config := configNamed(c, resource, name)
				check.Equal(c, "the type of "+name, config.ConfigType, kind)
				check.That(c, name, config, !config.ReadOnly && !config.IsSensitive, "neither read-only nor sensitive")
			}
		},
	},
	check.Case{
		Name: "describing an unknown topic's settings is refused and does not stop the others",
		Why:  "Consoles describe all topics in one request, while some are being deleted.",
		Run: func(c *check.C) {
			unknown, known := c.TopicName(), kit.NewPartition(c).Topic.Name
			request := describeTopic(unknown)
			request.Resources = append(request.Resources, describeTopic(known).Resources...)
			answers := map[string]kmsg.DescribeConfigsResponseResource{}
			for _, resource := range check.Do(c.Any(), request).Resources {
				answers[resource.ResourceName] = resource
			}
			c.Code(answers[unknown].ErrorCode, kerr.UnknownTopicOrPartition)
			c.OK(answers[known].ErrorCode)
			configNamed(c, answers[known], "retention.ms")
		},
	},
	check.Case{
		Name: "each broker describes its own settings",
		Why:  "Consoles show them, and tools read a cluster's defaults for new topics from them.",
		Run: func(c *check.C) {
			for _, broker := range c.Brokers() {
				c.Step("broker %d", broker)
				resource := describe(c, c.Conn(broker), &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
					ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker)),
				}}})
				for _, name := range []string{"num.partitions", "default.replication.factor", "message.max.bytes"} {
					value := text(configNamed(c, resource, name).Value)
					n, err := strconv.Atoi(value)
					check.That(c, name, value, err == nil && n > 0, "a number above 0")
				}
			}
		},
	},
)

func text(s *string) string {
	if s == nil {
		return "null"
	}
	return *s
}

// describeTopic asks for these settings, or for all if none is named.
func describeTopic(topic string, names ...string) *kmsg.DescribeConfigsRequest {
	return &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: names,
	}}}
}

func describe(c *check.C, conn *check.Conn, request *kmsg.DescribeConfigsRequest, versions ...check.Versions) kmsg.DescribeConfigsResponseResource {
	resource := check.One(c, "resources", check.Do(conn, request, versions...).Resources)
	c.OK(resource.ErrorCode)
	check.Equal(c, "the resource's type", resource.ResourceType, request.Resources[0].ResourceType)
	check.Equal(c, "the resource's name", resource.ResourceName, request.Resources[0].ResourceName)
	return resource
}

func configNamed(c *check.C, resource kmsg.DescribeConfigsResponseResource, name string) kmsg.DescribeConfigsResponseResourceConfig {
	i := slices.IndexFunc(resource.Configs, func(config kmsg.DescribeConfigsResponseResourceConfig) bool { return config.Name == name })
	if i < 0 {
		c.Fail("the setting "+name, "listed", "absent")
	}
	return resource.Configs[i]
}

// awaitOverrides waits until every broker describes exactly these, each "name=value", as the topic's own settings.
func awaitOverrides(c *check.C, topic string, want ...string) {
	for _, broker := range c.Brokers() {
		c.Eventually(func() {
			resource := describe(c, c.Conn(broker), describeTopic(topic), check.From(1))
			configNamed(c, resource, "retention.ms")
			var own []string
			for _, config := range resource.Configs {
				if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
					own = append(own, config.Name+"="+text(config.Value))
				}
			}
			slices.Sort(own)
			check.EqualList(c, "the topic's own settings", own, slices.Sorted(slices.Values(want)))
		})
	}
}
