package admin

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var versionCases = check.InArea("versions",
	check.Case{
		Name: "CreateTopics creates a topic at every advertised version",
		Why:  "A client may pick any of them, and the answer gains fields at versions 1, 2, 5 and 7.",
		Run: func(c *check.C) {
			atEachVersion(c, kmsg.CreateTopics, func(at check.Versions) {
				request := kit.CreateRequest(c.TopicName(), 1, 1)
				mustCreate(c, request, 1, at)
				c.Code(create(c, request, at).ErrorCode, kerr.TopicAlreadyExists)
			})
		},
	},
	check.Case{
		Name: "DeleteTopics deletes a topic at every advertised version",
		Why:  "A client may pick any of them, and version 6 lists its topics in another way.",
		Run: func(c *check.C) {
			atEachVersion(c, kmsg.DeleteTopics, func(at check.Versions) { mustDelete(c, kit.NewPartition(c).Topic.Name, at) })
		},
	},
	check.Case{
		Name: "CreatePartitions adds a partition at every advertised version",
		Why:  "A client may pick any of them, and a null assignment is encoded differently from version 2.",
		Run: func(c *check.C) {
			name, total := kit.NewPartition(c).Topic.Name, int32(1)
			atEachVersion(c, kmsg.CreatePartitions, func(at check.Versions) {
				total++
				c.OK(grow(c, growRequest(name, total), at))
				kit.AwaitTopic(c, name, total)
			})
		},
	},
	check.Case{
		Name: "DeleteRecords moves the start of a log at every advertised version",
		Why:  "A client may pick any of them, and reads the new start from the answer.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			atEachVersion(c, kmsg.DeleteRecords, func(at check.Versions) {
				end := p.Append(kit.Values("a")) + 1
				wantTrimmed(c, p, end, end, at)
			})
		},
	},
	check.Case{
		Name: "DescribeConfigs gives a topic's setting at every advertised version",
		Why:  "A client may pick any of them, and each setting gains fields at versions 1 and 3.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c, "retention.ms=86400001").Topic.Name
			atEachVersion(c, kmsg.DescribeConfigs, func(at check.Versions) {
				config := configNamed(c, describe(c, c.Any(), describeTopic(topic), at), "retention.ms")
				check.Equal(c, "retention.ms", text(config.Value), "86400001")
			})
		},
	},
	check.Case{
		Name: "AlterConfigs replaces a topic's settings at every advertised version",
		Why:  "Clients from before incremental changes have no other way, and may pick any of them.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic.Name
			atEachVersion(c, kmsg.AlterConfigs, func(at check.Versions) {
				c.OK(replace(c, replaceRequest(topic, retentionFor(at)), at))
				awaitOverrides(c, topic, retentionFor(at))
			})
		},
	},
	check.Case{
		Name: "IncrementalAlterConfigs changes a topic's setting at every advertised version",
		Why:  "Current tools change settings only through it, and may pick any of them.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic.Name
			atEachVersion(c, kmsg.IncrementalAlterConfigs, func(at check.Versions) {
				c.OK(change(c, changeRequest(topic, set(retentionFor(at))), at))
				awaitOverrides(c, topic, retentionFor(at))
			})
		},
	},
	check.Case{
		Name: "DescribeCluster lists the brokers at every advertised version",
		Why:  "A client may pick any of them, and each adds a field to both the request and the answer.",
		Run: func(c *check.C) {
			atEachVersion(c, kmsg.DescribeCluster, func(at check.Versions) { wantClusterDescribed(c, c.Brokers()[0], at) })
		},
	},
	check.Case{
		Name: "DescribeLogDirs gives a partition's size at every advertised version",
		Why:  "A client may pick any of them, and the answer gains fields at versions 3 and 4.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			atEachVersion(c, kmsg.DescribeLogDirs, func(at check.Versions) {
				size := sizeOnDisk(c, p, at)
				check.That(c, "the size", size, size > 0, "above 0")
			})
		},
	},
	check.Case{
		Name: "ElectLeaders answers for a partition at every advertised version",
		Why:  "A client may pick any of them, and version 0 has no field for the kind of election.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			atEachVersion(c, kmsg.ElectLeaders, func(at check.Versions) {
				c.Code(electPreferred(c, p.Topic.Name, p.Index, at), kerr.ElectionNotNeeded)
			})
		},
	},
)

func atEachVersion(c *check.C, key kmsg.Key, try func(at check.Versions)) {
	c.EachVersion(key, func(version int16) { try(check.At(version)) })
}

// retentionFor differs by version, so that an earlier change cannot pass for this one.
func retentionFor(at check.Versions) string {
	return fmt.Sprintf("retention.ms=%d", 86_400_001+int(at.Min))
}
