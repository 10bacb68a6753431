package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/retry"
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
	topic, err := d.describeDestinations(ctx)
	shown := topic
	switch {
	case err != nil && d.spec.Existing:
		topic, deployment.PromiseUnknown = d.statedSettings(), d.spec.Durability == ""
		if !deployment.PromiseUnknown {
			deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
				"The topic's settings cannot be read (%v), so the promise is that of the durability %s, as it was stated.", err, d.spec.Durability))
		}
	case err != nil:
		topic = d.topicSettings()
		shown = topic
		deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
			"The broker does not describe the topic's settings (%v), so the promise assumes Kafka's defaults for those that this run did not set.", err))
	}
	if deployment.Partitions = d.spec.Partitions; d.found != nil {
		deployment.Partitions = slices.Max(d.found)
	}
	durability := durabilityOf(d.spec, topic)
	if durability.acks == client.AcksAll && durability.minInSync > durability.replicas {
		return deployment, unsupported.Errorf("min.insync.replicas is %d, but there are only %d replicas; pass --set workload.topic_settings.min.insync.replicas=%[2]d",
			durability.minInSync, durability.replicas)
	}
	if limit, err := strconv.Atoi(topic["max.message.bytes"]); err == nil && limit < d.spec.BatchBytes {
		if limit < d.spec.MaxMessageBytes+batchOverheadBytes {
			return deployment, unsupported.Errorf("messages of %d bytes do not fit the topic's max.message.bytes of %d", d.spec.MaxMessageBytes, limit)
		}
		deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
			"Batches are limited to the topic's max.message.bytes of %d, below the batch size of %d.", limit, d.spec.BatchBytes))
		d.spec.BatchBytes = limit
	}
	warnings, err := checkLevel(d.spec, durability)
	if err != nil {
		return deployment, err
	}
	deployment.Warnings = append(deployment.Warnings, warnings...)
	deployment.Promise = durability.promise()
	deployment.Promise.Retention, deployment.Promise.Compaction = cleanupOf(topic)

	deployment.Settings = slices.Concat(d.producerSettings(), d.consumerSettings(),
		pick("topic", shown, slices.AppendSeq(slices.Clone(reportedTopicSettings), maps.Keys(d.spec.Settings))))
	d.describePattern(&deployment)
	d.describeCoordinators(ctx, &deployment)
	// Many clusters hide these from clients, and no promise depends on them.
	if broker, err := values(d.admin.DescribeBrokerConfigs(ctx, nodes[0])); err == nil {
		deployment.Settings = append(deployment.Settings, pick("broker", broker, slices.Clone(reportedBrokerSettings))...)
	}
	return deployment, nil
}

// describeDestinations asks about one of the topics that were created alike. Of
// topics that existed already, it takes the settings of the least durable.
func (d *driver) describeDestinations(ctx context.Context) (map[string]string, error) {
	weakest, err := d.describeTopic(ctx, d.spec.Destinations[0])
	if err != nil || !d.spec.Existing {
		return weakest, err
	}
	for _, name := range d.spec.Destinations[1:] {
		settings, err := d.describeTopic(ctx, name)
		if err != nil {
			return nil, err
		}
		weaken(weakest, settings)
	}
	return weakest, nil
}

// describeCoordinators extends the promise to groups and transactions, by the topics that hold their state.
func (d *driver) describeCoordinators(ctx context.Context, deployment *client.Deployment) {
	inspect := func(topic string) durability {
		found, err := d.describeInternal(ctx, topic)
		if err != nil {
			deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
				"The broker does not describe %s (%v), so the promise assumes that it is replicated as the run's topics are, and not synced to disk.", topic, err))
			return durability{acks: client.AcksAll, replicas: d.spec.Replicas, minInSync: 1}
		}
		deployment.Settings = append(deployment.Settings, named("broker",
			topic+" replicas", strconv.Itoa(found.replicas), topic+" min.insync.replicas", strconv.Itoa(found.minInSync))...)
		return found
	}
	if len(d.spec.Groups) > 0 {
		promiseOffsets(&deployment.Promise, inspect("__consumer_offsets"))
	}
	if d.spec.Transactions {
		promiseTransactions(&deployment.Promise, inspect("__transaction_state"), d.abilities.epochPerTransaction)
	}
}

// internalTopicWait is for a node that has not yet heard of an internal topic.
// It is short, since some brokers keep their groups in no topic at all.
const internalTopicWait = 2 * time.Second

func (d *driver) describeInternal(ctx context.Context, name string) (durability, error) {
	waiting, cancel := context.WithTimeout(ctx, internalTopicWait)
	defer cancel()
	replicas := 0
	err := untilAnswered(waiting, func() error {
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
		reply, err := request.RequestWith(ctx, d.conn)
		if err != nil {
			return err
		}
		for _, topic := range reply.Topics {
			if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
				return err
			}
			for _, p := range topic.Partitions {
				replicas = min(cmp.Or(replicas, len(p.Replicas)), len(p.Replicas))
			}
		}
		if replicas == 0 {
			return kerr.UnknownTopicOrPartition
		}
		return nil
	})
	if err != nil {
		return durability{}, err
	}
	settings, err := d.describeTopic(ctx, name)
	return durabilityOf(client.Spec{Acks: client.AcksAll, Replicas: replicas}, settings), err
}

// describeTopic asks again while the node that answers has not heard of the topic.
func (d *driver) describeTopic(ctx context.Context, name string) (settings map[string]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_ = retry.Until(ctx, retryPause, func() error {
		if settings, err = values(d.admin.DescribeTopicConfigs(ctx, name)); errors.Is(err, kerr.UnknownTopicOrPartition) {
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
