package admin

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// badConfigs have an unknown name, a value of the wrong type, one out of range, and one that is not among the choices.
var badConfigs = []string{"no.such.setting=1", "retention.ms=soon", "min.insync.replicas=0", "cleanup.policy=shred"}

var alterConfigCases = check.InArea("configs",
	check.Case{
		Name: "an incremental change sets one setting and keeps the rest",
		Why:  "kafka-configs sends only the setting that was named on its command line.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "retention.ms=86400001", "max.message.bytes=5000").Topic.Name
			c.OK(change(c, changeRequest(topic, set("retention.ms=86400002"))))
			awaitOverrides(c, topic, "retention.ms=86400002", "max.message.bytes=5000")
		},
	},
	check.Case{
		Name: "deleting a topic's setting brings back the default",
		Why:  "Operators shorten retention to purge a topic, and then remove the override.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic.Name
			retention := func() string {
				return text(configNamed(c, describe(c, c.Any(), describeTopic(topic)), "retention.ms").Value)
			}
			before := retention()
			c.OK(change(c, changeRequest(topic, set("retention.ms=86400001"))))
			awaitOverrides(c, topic, "retention.ms=86400001")
			c.OK(change(c, changeRequest(topic, edit{Name: "retention.ms", Op: kmsg.IncrementalAlterConfigOpDelete})))
			awaitOverrides(c, topic)
			check.Equal(c, "retention.ms", retention(), before)
		},
	},
	check.Case{
		Name: "an element can be appended to a list setting and subtracted from it",
		Why:  "A tool adds compaction to a topic in this way without reading its policy first.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "cleanup.policy=compact").Topic.Name
			c.OK(change(c, changeRequest(topic, editOf(kmsg.IncrementalAlterConfigOpAppend, "cleanup.policy=delete"))))
			awaitOverrides(c, topic, "cleanup.policy=compact,delete")
			c.OK(change(c, changeRequest(topic, editOf(kmsg.IncrementalAlterConfigOpSubtract, "cleanup.policy=compact"))))
			awaitOverrides(c, topic, "cleanup.policy=delete")
		},
	},
	check.Case{
		Name: "appending to a setting that is not a list is refused",
		Why:  "Joining two numbers would give the topic a value that nobody chose.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "retention.ms=86400001").Topic.Name
			c.Code(change(c, changeRequest(topic, editOf(kmsg.IncrementalAlterConfigOpAppend, "retention.ms=1"))), kerr.InvalidConfig)
		},
	},
	check.Case{
		Name: "a change with one bad setting is refused as a whole",
		Why:  "A caller that is told of a failure assumes that the topic is as it was.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic.Name
			for _, bad := range badConfigs {
				c.Code(change(c, changeRequest(topic, set("max.message.bytes=5000"), set(bad))), kerr.InvalidConfig)
			}
			wantNoOverrides(c, topic)
		},
	},
	check.Case{
		Name: "a change that names a setting twice is refused",
		Why:  "The protocol gives the two edits no order, so the caller could not know the result.",
		Run: func(c *check.C) {
			request := changeRequest(kit.NewPartition(c).Topic.Name, set("retention.ms=86400001"), set("retention.ms=86400002"))
			c.Code(change(c, request), kerr.InvalidRequest)
		},
	},
	check.Case{
		Name: "an incremental change that only validates gives the real verdict and changes nothing",
		Why:  "A dry run of a shorter retention must not delete records.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic.Name
			good, bad := changeRequest(topic, set("retention.ms=86400001")), changeRequest(topic, set("retention.ms=soon"))
			good.ValidateOnly, bad.ValidateOnly = true, true
			c.OK(change(c, good))
			c.Code(change(c, bad), kerr.InvalidConfig)
			wantNoOverrides(c, topic)
		},
	},
	check.Case{
		Name: "changing an unknown topic's settings is refused",
		Why:  "A misspelt name must not leave the operator believing that the real topic changed.",
		Run: func(c *check.C) {
			c.Code(change(c, changeRequest(c.TopicName(), set("retention.ms=86400001"))), kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "AlterConfigs replaces all of a topic's own settings",
		Why:  "Older tools remove a setting by sending all the others.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "retention.ms=86400001").Topic.Name
			c.OK(replace(c, replaceRequest(topic, "max.message.bytes=5000")))
			awaitOverrides(c, topic, "max.message.bytes=5000")
		},
	},
	check.Case{
		Name: "AlterConfigs changes nothing when it only validates or has a bad setting",
		Why:  "It replaces everything, so a failed or trial request that took effect would wipe the topic's settings.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "retention.ms=86400001").Topic.Name
			dryRun := replaceRequest(topic, "max.message.bytes=5000")
			dryRun.ValidateOnly = true
			c.OK(replace(c, dryRun))
			c.Code(replace(c, replaceRequest(topic, "retention.ms=soon")), kerr.InvalidConfig)
			awaitOverrides(c, topic, "retention.ms=86400001")
		},
	},
	check.Case{
		Name: "a changed size limit applies to a partition that is already in use",
		Why:  "Operators raise the limit to unblock a producer, and expect no restart.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "max.message.bytes=1000")
			large := kit.Values(strings.Repeat("x", 2000))
			c.Code(p.Try(large).ErrorCode, kerr.MessageTooLarge)
			c.OK(change(c, changeRequest(p.Topic.Name, set("max.message.bytes=5000"))))
			c.Eventually(func() { p.Append(large) })
			check.Equal(c, "the end offset", p.End(), 1)
		},
	},
)

type edit = kmsg.IncrementalAlterConfigsRequestResourceConfig

// editOf takes a config as "name=value".
func editOf(op kmsg.IncrementalAlterConfigOp, config string) edit {
	name, value, _ := strings.Cut(config, "=")
	return edit{Name: name, Op: op, Value: &value}
}

func set(config string) edit { return editOf(kmsg.IncrementalAlterConfigOpSet, config) }

func changeRequest(topic string, edits ...edit) *kmsg.IncrementalAlterConfigsRequest {
	return &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, Configs: edits,
	}}}
}

func change(c *check.C, request *kmsg.IncrementalAlterConfigsRequest, versions ...check.Versions) (code int16) {
	answer := check.One(c, "resources", check.Do(c.Controller(), request, versions...).Resources)
	check.Equal(c, "the resource's name", answer.ResourceName, request.Resources[0].ResourceName)
	return answer.ErrorCode
}

func replaceRequest(topic, config string) *kmsg.AlterConfigsRequest {
	name, value, _ := strings.Cut(config, "=")
	return &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}}
}

func replace(c *check.C, request *kmsg.AlterConfigsRequest, versions ...check.Versions) (code int16) {
	answer := check.One(c, "resources", check.Do(c.Controller(), request, versions...).Resources)
	check.Equal(c, "the resource's name", answer.ResourceName, request.Resources[0].ResourceName)
	return answer.ErrorCode
}

// wantNoOverrides makes a change of its own. Once that shows, any earlier one would show too.
func wantNoOverrides(c *check.C, topic string) {
	const marker = "delete.retention.ms=86400003"
	c.OK(change(c, changeRequest(topic, set(marker))))
	awaitOverrides(c, topic, marker)
}
