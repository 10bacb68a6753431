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

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	adminTimeout = 2 * time.Minute
	// partitionsPerRequest stays under the 10,000 records that Kafka's controller
	// writes for one request: one for each partition, topic and setting.
	partitionsPerRequest = 500
	// runRetention is longer than any run, yet finite, for the topic of a run that was killed.
	runRetention = 8 * 24 * time.Hour

	defaultMaxBatchBytes = 1_048_588
	// batchOverheadBytes is more than the framing of a batch of one message.
	batchOverheadBytes = 512
)

func (d *driver) Provision(ctx context.Context, spec client.Spec) (client.Deployment, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*adminTimeout)
	defer cancel()
	if err := cmp.Or(checkPattern(spec), applyLevel(&spec)); err != nil {
		return client.Deployment{}, err
	}
	if spec.Existing && spec.Retention != 0 {
		return client.Deployment{}, unsupported.Errorf("the retention of topics that exist already is left as it is")
	}
	if spec.Retention != 0 && spec.Retention < time.Millisecond {
		return client.Deployment{}, fmt.Errorf("a retention of %v is less than a millisecond", spec.Retention)
	}
	if len(spec.Destinations) == 0 || spec.Partitions < 1 && !spec.Existing {
		return client.Deployment{}, errors.New("a spec needs at least one destination and one partition")
	}
	d.spec, d.visible, d.topics = spec, int32(len(spec.Destinations)), map[string]int32{}
	if spec.Pattern == client.PatternQueue {
		d.layOutQueues()
	}
	for i, topic := range d.spec.Destinations {
		d.topics[topic] = int32(i)
	}
	d.spec.BatchBytes = max(spec.BatchBytes, spec.MaxMessageBytes+batchOverheadBytes)
	if _, err := d.producerOptions(); err != nil {
		return client.Deployment{}, err
	}

	cluster, err := d.admin.BrokerMetadata(ctx)
	if err != nil {
		return client.Deployment{}, fmt.Errorf("listing the brokers: %w", err)
	}
	if err := d.learnAbilities(ctx); err != nil {
		return client.Deployment{}, err
	}
	if spec.Existing {
		if err = d.findTopics(ctx); err == nil {
			err = d.claimGroups(ctx)
		}
	} else {
		err = d.create(ctx, len(cluster.Brokers))
	}
	if err != nil {
		return client.Deployment{}, err
	}
	if err := d.noteFirstEpochs(ctx); err != nil {
		return client.Deployment{}, err
	}
	return d.describe(ctx, cluster.Brokers.NodeIDs())
}

func (d *driver) create(ctx context.Context, nodes int) error {
	if d.spec.Replicas == 0 {
		d.spec.Replicas = min(3, nodes)
	} else if d.spec.Replicas > nodes {
		return unsupported.Errorf("%d replicas need as many brokers, and the cluster has %d; pass --replicas %[2]d", d.spec.Replicas, nodes)
	}
	if err := checkReplicas(d.spec); err != nil {
		return err
	}
	if err := d.claimGroups(ctx); err != nil {
		return err
	}
	if err := d.createTopics(ctx); err != nil {
		// This driver will not form the groups, and whoever has the topics may.
		d.groups = nil
		return err
	}
	if err := retry.Until(ctx, retryPause, func() error { _, err := d.allEnds(ctx); return err }); err != nil {
		return fmt.Errorf("waiting for the new topics to serve: %w", err)
	}
	return d.awaitTransactions(ctx)
}

// topicSettings keep a cluster's own defaults from deleting or refusing what the run sends.
func (d *driver) topicSettings() map[string]string {
	settings := map[string]string{
		"cleanup.policy":  "delete",
		"retention.bytes": "-1",
		"retention.ms":    strconv.FormatInt(cmp.Or(d.spec.Retention, runRetention).Milliseconds(), 10),
	}
	if d.spec.BatchBytes > defaultMaxBatchBytes {
		settings["max.message.bytes"] = strconv.Itoa(d.spec.BatchBytes)
	}
	if d.spec.Replicas >= 3 {
		// Kafka's default of 1 lets acks=all mean one copy.
		settings["min.insync.replicas"] = "2"
	} else if d.spec.Durability != "" {
		// The cluster's default may be more than the level's one replica.
		settings["min.insync.replicas"] = "1"
	}
	if name, value := levelSetting(d.spec); name != "" {
		settings[name] = value
	}
	maps.Copy(settings, d.spec.Settings)
	return settings
}

func (d *driver) createTopics(ctx context.Context) error {
	settings := map[string]*string{}
	for name, value := range d.topicSettings() {
		settings[name] = &value
	}
	for topics := range slices.Chunk(d.spec.Destinations, max(1, partitionsPerRequest/d.spec.Partitions)) {
		replies, err := d.admin.CreateTopics(ctx, int32(d.spec.Partitions), int16(d.spec.Replicas), settings, topics...)
		if err != nil {
			// The request may have been applied all the same.
			d.created = append(d.created, topics...)
			return fmt.Errorf("creating topic %s: %w", topics[0], err)
		}
		for _, reply := range replies.Sorted() {
			if reply.Err == nil || errors.Is(reply.Err, kerr.RequestTimedOut) {
				d.created = append(d.created, reply.Topic)
			} else if err == nil {
				err = refusedTopic(reply.Topic, reply.Err, reply.ErrMessage)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func refusedTopic(topic string, code error, detail string) error {
	if detail == "" {
		detail = code.Error()
	}
	for _, badInput := range []error{kerr.InvalidConfig, kerr.InvalidPartitions, kerr.InvalidReplicationFactor, kerr.PolicyViolation} {
		if errors.Is(code, badInput) {
			return unsupported.Errorf("the broker refuses the topic: %s", detail)
		}
	}
	return fmt.Errorf("creating topic %s: %s", topic, detail)
}

func (d *driver) Teardown(ctx context.Context) error {
	// The topics go first, since they hold the space.
	return errors.Join(d.deleteTopics(ctx), d.deleteGroups(ctx))
}

func (d *driver) deleteTopics(ctx context.Context) error {
	for topics := range slices.Chunk(d.created, max(1, partitionsPerRequest/max(1, d.spec.Partitions))) {
		replies, err := d.admin.DeleteTopics(ctx, topics...)
		if err != nil {
			return fmt.Errorf("deleting topic %s: %w", topics[0], err)
		}
		for _, reply := range replies.Sorted() {
			if reply.Err != nil && !errors.Is(reply.Err, kerr.UnknownTopicOrPartition) {
				return fmt.Errorf("deleting topic %s: %w", reply.Topic, reply.Err)
			}
		}
	}
	d.created = nil
	return nil
}

func isUnsupported(err error) bool { return errors.Is(err, errors.ErrUnsupported) }
