package brokertest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// Leader returns the node that leads a partition. It waits for one that is
// running and in touch with a majority, so after a leader is killed or isolated
// it returns the successor.
func (c *Cluster) Leader(ctx context.Context, topic string, partition int32) (string, error) {
	_, p, err := c.awaitLeader(ctx, topic, partition)
	if err != nil {
		return "", err
	}
	return nameOf(p.Leader), nil
}

// InSync returns a partition's in-sync replicas, the leader among them, in the
// order of [Cluster.Nodes]. It waits as [Cluster.Leader] does. A follower that
// has just failed is listed until the cluster notices; see [Cluster.Settle].
func (c *Cluster) InSync(ctx context.Context, topic string, partition int32) ([]string, error) {
	_, p, err := c.awaitLeader(ctx, topic, partition)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, id := range slices.Sorted(slices.Values(p.InSync)) {
		names = append(names, nameOf(id))
	}
	return names, nil
}

// Controller returns the node that leads the metadata quorum, waiting for an election if need be.
func (c *Cluster) Controller(ctx context.Context) (node string, err error) {
	err = c.await(ctx, "a controller", func(ctx context.Context) error {
		runs, err := c.upToDate(ctx)
		if err != nil {
			return err
		}
		for _, r := range runs {
			if id, known := r.node.Controller(); known && id == r.id {
				node = nameOf(id)
				return nil
			}
		}
		return errors.New("an election is under way")
	})
	return node, err
}

// MoveLeader makes an in-sync replica the leader of a partition, losing no write.
func (c *Cluster) MoveLeader(ctx context.Context, topic string, partition int32, to string) error {
	successor, err := c.member(to)
	if err != nil {
		return err
	}
	ctx, cancel := c.bound(ctx, patience)
	defer cancel()
	leader, p, err := c.awaitLeader(ctx, topic, partition)
	switch {
	case err != nil || p.Leader == successor.id:
		return err
	case !slices.Contains(p.InSync, successor.id):
		return fmt.Errorf("node %s cannot lead %s/%d: the replicas in sync are %v", to, topic, partition, p.InSync)
	}
	c.logger.Info("brokertest: moving a leader", "topic", topic, "partition", partition, "from", p.Leader, "to", successor.id)
	if err := leader.node.MoveLeader(ctx, topic, partition, successor.id); err != nil {
		return fmt.Errorf("moving the leader of %s/%d: %w", topic, partition, err)
	}
	_, _, err = c.awaitLeader(ctx, topic, partition) // so that every node tells clients the same
	return err
}

func (c *Cluster) awaitLeader(ctx context.Context, topic string, partition int32) (leader *run, p controller.Partition, err error) {
	err = c.await(ctx, fmt.Sprintf("a leader of %s/%d", topic, partition), func(ctx context.Context) error {
		runs, err := c.upToDate(ctx)
		if err != nil {
			return err
		}
		t, err := topicOn(runs[0], topic)
		if err != nil {
			return err
		}
		if partition < 0 || int(partition) >= len(t.Partitions) {
			return finalError{fmt.Errorf("topic %q has partitions 0 to %d, and no %d", topic, len(t.Partitions)-1, partition)}
		}
		p = t.Partitions[partition]
		leader, err = leaderAmong(runs, p)
		return err
	})
	return leader, p, err
}

func topicOn(r *run, name string) (t *controller.Topic, err error) {
	r.node.View(func(state *controller.State) { t = state.TopicByName(name) })
	if t == nil {
		return nil, finalError{fmt.Errorf("there is no topic %q", name)}
	}
	return t, nil
}

func leaderAmong(runs []*run, p controller.Partition) (*run, error) {
	if p.Leader == controller.NoLeader {
		return nil, fmt.Errorf("none of the replicas %v can lead", p.Replicas)
	}
	if leader := find(runs, p.Leader); leader != nil {
		return leader, nil
	}
	return nil, fmt.Errorf("node %d is down or cut off, and has not been replaced", p.Leader)
}
