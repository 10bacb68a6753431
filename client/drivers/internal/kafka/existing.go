package kafka

import (
	"context"
	"fmt"
	"math"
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
