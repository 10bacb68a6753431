package kafka

import (
	"context"
	"fmt"
	"math"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// findTopics learns the shape of topics that exist already. Their replicas are the fewest of any partition.
func (d *driver) findTopics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	topics, err := d.admin.ListTopics(ctx, d.spec.Destinations...)
	if err != nil {
		return fmt.Errorf("looking for the topics: %w", err)
	}
	d.spec.Replicas, d.spec.Settings, d.found = math.MaxInt, nil, nil
	for _, name := range d.spec.Destinations {
		topic := topics[name]
		if topic.Err != nil {
			return fmt.Errorf("looking for topic %s: %w", name, topic.Err)
		}
		if len(topic.Partitions) == 0 {
			return fmt.Errorf("looking for topic %s: the broker lists no partition of it", name)
		}
		d.found = append(d.found, len(topic.Partitions))
		for _, p := range topic.Partitions {
			d.spec.Replicas = min(d.spec.Replicas, len(p.Replicas))
		}
	}
	return nil
}

// statedSettings stand for those of topics that exist already and cannot be read.
func (d *driver) statedSettings() map[string]string {
	if d.spec.Durability == "" {
		return map[string]string{"unclean.leader.election.enable": "true", "retention.bytes": "0"}
	}
	stated := map[string]string{"retention.bytes": "0"}
	if name, value := levelSetting(d.spec); name != "" {
		stated[name] = value
	}
	return stated
}

func (d *driver) Starts(ctx context.Context) ([]history.Position, error) {
	return d.ends(d.admin.ListStartOffsets(ctx, d.spec.Destinations...))
}

func (d *driver) Place(ctx context.Context, group string, next []history.Position, tag uint64) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	c := groupCoordinator(d.conn, group)
	err := untilAnswered(ctx, func() error {
		_, err := d.commitOnce(ctx, c, client.Membership{Group: group, Generation: -1}, next, tag)
		return err
	})
	if err != nil {
		return fmt.Errorf("moving the group %s to the end of the log: %w", group, err)
	}
	return nil
}
