package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/client"
)

// reportedTopicSettings bear on the promise or on speed. Those that the user set are reported too.
var reportedTopicSettings = []string{
	"cleanup.policy", "compression.type", "flush.messages", "flush.ms", "max.message.bytes", "min.insync.replicas",
	"retention.bytes", "retention.ms", "segment.bytes", "unclean.leader.election.enable",
}

var reportedBrokerSettings = []string{"fetch.path", "num.io.threads", "num.network.threads", "num.replica.fetchers"}

// describe reads back the settings that are really in force.
func (d *driver) describe(ctx context.Context, nodes []int32) (client.Deployment, error) {
	deployment := client.Deployment{Nodes: len(nodes), Replicas: d.spec.Replicas, Library: "github.com/twmb/franz-go"}
	topic, err := d.describeTopic(ctx)
	if err != nil {
		topic = d.topicSettings()
		deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
			"The broker does not describe the topic's settings (%v), so the promise assumes Kafka's defaults for those that this run did not set.", err))
	}
	durability := durabilityOf(d.spec, topic)
	if durability.acks == client.AcksAll && durability.minInSync > durability.replicas {
		return deployment, unsupported("min.insync.replicas is %d, but there are only %d replicas; pass --set workload.topic_settings.min.insync.replicas=%[2]d",
			durability.minInSync, durability.replicas)
	}
	if limit, err := strconv.Atoi(topic["max.message.bytes"]); err == nil && limit < d.spec.BatchBytes {
		if limit < d.spec.MaxMessageBytes+batchOverheadBytes {
			return deployment, unsupported("messages of %d bytes do not fit the topic's max.message.bytes of %d", d.spec.MaxMessageBytes, limit)
		}
		deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
			"Batches are limited to the topic's max.message.bytes of %d, below the batch size of %d.", limit, d.spec.BatchBytes))
		d.spec.BatchBytes = limit
	}
	deployment.Promise = durability.promise()

	deployment.Settings = slices.Concat(d.producerSettings(), d.consumerSettings(),
		pick("topic", topic, slices.AppendSeq(slices.Clone(reportedTopicSettings), maps.Keys(d.spec.Settings))))
	// Many clusters hide these from clients, and no promise depends on them.
	if broker, err := values(d.admin.DescribeBrokerConfigs(ctx, nodes[0])); err == nil {
		deployment.Settings = append(deployment.Settings, pick("broker", broker, slices.Clone(reportedBrokerSettings))...)
	}
	return deployment, nil
}

// describeTopic asks again while the node that answers has not heard of the topic.
func (d *driver) describeTopic(ctx context.Context) (settings map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_ = until(ctx, func() error {
		if settings, err = values(d.admin.DescribeTopicConfigs(ctx, d.spec.Destinations[0])); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		return nil
	})
	return settings, err
}

func values(resources kadm.ResourceConfigs, err error) (map[string]string, error) {
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, resource := range resources {
		if resource.Err != nil {
			return nil, resource.Err
		}
		for _, c := range resource.Configs {
			if c.Value != nil && !c.Sensitive {
				values[c.Key] = *c.Value
			}
		}
	}
	return values, nil
}

func pick(group string, values map[string]string, names []string) []client.Setting {
	var settings []client.Setting
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if value, known := values[name]; known {
			settings = append(settings, client.Setting{Group: group, Name: name, Value: value})
		}
	}
	return settings
}
