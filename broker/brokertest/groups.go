package brokertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are the last versions that exchange can read.
const findVersion, describeVersion, offsetsVersion = 2, 4, 5

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Coordinator returns the node that coordinates a consumer group, once that has
// loaded it. After the coordinator is killed it returns the successor.
func (c *Cluster) Coordinator(ctx context.Context, group string) (node string, err error) {
	err = c.await(ctx, fmt.Sprintf("the coordinator of group %q", group), func(ctx context.Context) (err error) {
		node, _, err = c.describe(ctx, group)
		return err
	})
	return node, err
}

// AwaitGroup waits until a consumer group has exactly this many members, and
// each has been given its partitions. With zero it waits for the last to leave.
func (c *Cluster) AwaitGroup(ctx context.Context, group string, members int) error {
	return c.await(ctx, fmt.Sprintf("group %q to be stable with %d members", group, members), func(ctx context.Context) error {
		_, g, err := c.describe(ctx, group)
		switch {
		case err != nil:
			return err
		case len(g.Members) != members || members > 0 && g.State != "Stable":
			return fmt.Errorf("it is %s, with %d", g.State, len(g.Members))
		}
		return nil
	})
}

// Committed returns the offsets that a group has committed: in each partition, the next to read.
func (c *Cluster) Committed(ctx context.Context, group string) (offsets map[TopicPartition]int64, err error) {
	err = c.await(ctx, fmt.Sprintf("the offsets of group %q", group), func(ctx context.Context) error {
		coordinator, err := c.findCoordinator(ctx, group)
		if err != nil {
			return err
		}
		reply := &kmsg.OffsetFetchResponse{Version: offsetsVersion}
		if err := exchange(ctx, coordinator.clientPort.address, &kmsg.OffsetFetchRequest{Version: offsetsVersion, Group: group}, reply); err != nil {
			return err
		}
		offsets = map[TopicPartition]int64{}
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				if p.Offset >= 0 {
					offsets[TopicPartition{t.Topic, p.Partition}] = p.Offset
				}
			}
		}
		return kerr.ErrorForCode(reply.ErrorCode)
	})
	return offsets, err
}

func (c *Cluster) describe(ctx context.Context, group string) (node string, g kmsg.DescribeGroupsResponseGroup, err error) {
	coordinator, err := c.findCoordinator(ctx, group)
	if err != nil {
		return "", g, err
	}
	reply := &kmsg.DescribeGroupsResponse{Version: describeVersion}
	if err := exchange(ctx, coordinator.clientPort.address, &kmsg.DescribeGroupsRequest{Version: describeVersion, Groups: []string{group}}, reply); err != nil {
		return "", g, err
	} else if len(reply.Groups) != 1 {
		return "", g, errors.New("the coordinator does not describe it")
	}
	return nameOf(coordinator.id), reply.Groups[0], kerr.ErrorForCode(reply.Groups[0].ErrorCode)
}

// findCoordinator takes only a node that is in touch with a majority, since any other may have been replaced.
func (c *Cluster) findCoordinator(ctx context.Context, group string) (*member, error) {
	runs, err := c.upToDate(ctx)
	if err != nil {
		return nil, err
	}
	reply := &kmsg.FindCoordinatorResponse{Version: findVersion}
	if err := exchange(ctx, c.members[runs[0].id-1].clientPort.address, &kmsg.FindCoordinatorRequest{Version: findVersion, CoordinatorKey: group}, reply); err != nil {
		return nil, err
	} else if err := kerr.ErrorForCode(reply.ErrorCode); err != nil {
		return nil, err
	} else if !slices.ContainsFunc(runs, func(r *run) bool { return r.id == reply.NodeID }) {
		return nil, fmt.Errorf("node %d has it, and is out of service", reply.NodeID)
	}
	return c.members[reply.NodeID-1], nil
}
