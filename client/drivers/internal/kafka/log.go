package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (d *driver) Ends(ctx context.Context) ([]history.Position, error) {
	ends, err := d.allEnds(ctx)
	return slices.DeleteFunc(ends, func(p history.Position) bool { return p.Topic >= d.visible }), err
}

// allEnds includes the queues' own topics.
func (d *driver) allEnds(ctx context.Context) ([]history.Position, error) {
	return d.ends(d.admin.ListEndOffsets(ctx, d.spec.Destinations...))
}

func (d *driver) StableEnds(ctx context.Context) ([]history.Position, error) {
	return d.ends(d.admin.ListCommittedOffsets(ctx, d.spec.Destinations...))
}

func (d *driver) ends(listed kadm.ListedOffsets, err error) ([]history.Position, error) {
	if err == nil {
		err = listed.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("listing end offsets: %w", err)
	}
	ends := d.partitions()
	for i, p := range ends {
		end, found := listed.Lookup(d.spec.Destinations[p.Topic], p.Partition)
		if !found {
			return nil, fmt.Errorf("listing end offsets: the broker leaves out partition %d of %s", p.Partition, d.spec.Destinations[p.Topic])
		}
		ends[i].Offset = end.Offset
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
