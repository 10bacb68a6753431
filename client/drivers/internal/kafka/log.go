package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (d *driver) Ends(ctx context.Context) ([]history.Position, error) {
	listed, err := d.admin.ListEndOffsets(ctx, d.spec.Destinations...)
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("listing end offsets: %w", err)
	}
	var ends []history.Position
	for i, topic := range d.spec.Destinations {
		for partition := range int32(d.spec.Partitions) {
			end, found := listed.Lookup(topic, partition)
			if !found {
				return nil, fmt.Errorf("listing end offsets: the broker leaves out partition %d of %s", partition, topic)
			}
			ends = append(ends, history.Position{Topic: int32(i), Partition: partition, Offset: end.Offset})
		}
	}
	return ends, nil
}

func (d *driver) Trim(ctx context.Context, before []history.Position) error {
	var offsets kadm.Offsets
	for _, p := range before {
		offsets.AddOffset(d.spec.Destinations[p.Topic], p.Partition, p.Offset, -1)
	}
	replies, err := d.admin.DeleteRecords(ctx, offsets)
	if err == nil {
		err = replies.Error()
	}
	if err != nil {
		return fmt.Errorf("deleting records: %w", err)
	}
	return nil
}
