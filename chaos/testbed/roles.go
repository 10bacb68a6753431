package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos"
)

const askEvery = 100 * time.Millisecond

type roles struct {
	cluster      *Cluster
	topic, group string
}

// Find takes an answer only if every healthy node gives it, since any one may be behind.
func (r *roles) Find(ctx context.Context, role chaos.Selector, healthy func() []string) (found []string, err error) {
	err = until(ctx, func() error {
		nodes := healthy()
		if len(nodes) == 0 {
			return errors.New("no node is up")
		}
		for i, node := range nodes {
			holder, followers, err := r.ask(ctx, node, role)
			answer := []string{holder}
			if role == chaos.Followers {
				answer = followers
			}
			switch {
			case err != nil:
				return fmt.Errorf("asking node %s: %w", node, err)
			case !slices.Contains(nodes, holder):
				return fmt.Errorf("node %s names %s, which is not a healthy node", node, holder)
			case i > 0 && !slices.Equal(answer, found):
				return fmt.Errorf("nodes %s and %s disagree", nodes[0], node)
			}
			found = answer
		}
		return nil
	})
	return found, err
}

func (r *roles) ask(ctx context.Context, node string, role chaos.Selector) (holder string, followers []string, err error) {
	var id int32
	err = r.cluster.talkTo(ctx, node, func(ctx context.Context, broker kmsg.Requestor) (err error) {
		switch role {
		case chaos.Controller:
			id, err = askController(ctx, broker)
		case chaos.Coordinator:
			id, err = askCoordinator(ctx, broker, r.group)
		default:
			id, followers, err = askLeader(ctx, broker, r.topic)
		}
		return err
	})
	return strconv.Itoa(int(id)), followers, err
}

func askLeader(ctx context.Context, broker kmsg.Requestor, topic string) (leader int32, followers []string, err error) {
	p, err := askFirstPartition(ctx, broker, topic)
	for _, replica := range p.Replicas {
		if replica != p.Leader {
			followers = append(followers, strconv.Itoa(int(replica)))
		}
	}
	return p.Leader, followers, err
}

func askFirstPartition(ctx context.Context, broker kmsg.Requestor, topic string) (none kmsg.MetadataResponseTopicPartition, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	reply, err := request.RequestWith(ctx, broker)
	if err != nil {
		return none, err
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if p.Partition == 0 {
				return p, nil
			}
		}
	}
	return none, fmt.Errorf("it has no topic %s", topic)
}

// askController prefers DescribeQuorum, since Apache Kafka's Metadata names a broker at random.
func askController(ctx context.Context, broker kmsg.Requestor) (int32, error) {
	versions, err := (&kmsg.ApiVersionsRequest{ClientSoftwareName: "brokerlab", ClientSoftwareVersion: "1"}).RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(versions.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == kmsg.DescribeQuorum.Int16() }) {
		reply, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, broker)
		if err != nil {
			return 0, err
		}
		return reply.ControllerID, nil
	}
	reply, err := (&kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}},
	}}).RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 {
		return 0, cmp.Or(kerr.ErrorForCode(reply.ErrorCode), errors.New("it describes no quorum"))
	}
	quorum := reply.Topics[0].Partitions[0]
	return quorum.LeaderID, kerr.ErrorForCode(quorum.ErrorCode)
}

func askCoordinator(ctx context.Context, broker kmsg.Requestor, group string) (int32, error) {
	reply, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: group, CoordinatorKeys: []string{group}}).RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	if len(reply.Coordinators) > 0 {
		return reply.Coordinators[0].NodeID, kerr.ErrorForCode(reply.Coordinators[0].ErrorCode)
	}
	return reply.NodeID, kerr.ErrorForCode(reply.ErrorCode)
}

func (r *roles) Evict(ctx context.Context, evicted []string, healthy func() []string) error {
	isEvicted := func(id int32) bool { return slices.Contains(evicted, strconv.Itoa(int(id))) }
	check := func(ctx context.Context, broker kmsg.Requestor) error {
		p, err := askFirstPartition(ctx, broker, r.topic)
		if err == nil && (p.Leader < 0 || isEvicted(p.Leader) || slices.ContainsFunc(p.ISR, isEvicted)) {
			return fmt.Errorf("the first partition has leader %d, and %v in sync", p.Leader, p.ISR)
		}
		return err
	}
	return r.untilAllAgree(ctx, healthy, check)
}

// AwaitInSync implements chaos.SyncWatcher.
func (r *roles) AwaitInSync(ctx context.Context, nodes []string, healthy func() []string) error {
	return r.untilAllAgree(ctx, healthy, func(ctx context.Context, broker kmsg.Requestor) error {
		p, err := askFirstPartition(ctx, broker, r.topic)
		for _, node := range nodes {
			if err == nil && !slices.ContainsFunc(p.ISR, func(id int32) bool { return strconv.Itoa(int(id)) == node }) {
				return fmt.Errorf("the first partition has %v in sync", p.ISR)
			}
		}
		return err
	})
}

func (r *roles) untilAllAgree(ctx context.Context, healthy func() []string, check func(context.Context, kmsg.Requestor) error) error {
	return until(ctx, func() error {
		nodes := healthy()
		if len(nodes) == 0 {
			return errors.New("no node is up")
		}
		for _, node := range nodes {
			if err := r.cluster.talkTo(ctx, node, check); err != nil {
				return fmt.Errorf("asking node %s: %w", node, err)
			}
		}
		return nil
	})
}

// Settle asks every node about every topic, since groups and transactions live in topics too.
func (r *roles) Settle(ctx context.Context) error {
	return until(ctx, func() error {
		for _, node := range r.cluster.Nodes() {
			if err := r.cluster.talkTo(ctx, node, r.checkInSync); err != nil {
				return fmt.Errorf("asking node %s: %w", node, err)
			}
		}
		return nil
	})
}

func (r *roles) checkInSync(ctx context.Context, broker kmsg.Requestor) error {
	reply, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
	if err != nil {
		return err
	}
	if all := len(r.cluster.plan.nodes); len(reply.Brokers) < all {
		return fmt.Errorf("it lists %d of %d brokers", len(reply.Brokers), all)
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("a partition has leader %d, and %d of %d replicas in sync", p.Leader, len(p.ISR), len(p.Replicas))
			}
		}
	}
	return nil
}

// talkTo gives talk a connection to one node, for a limited time.
func (c *Cluster) talkTo(ctx context.Context, node string, talk func(context.Context, kmsg.Requestor) error) error {
	n, err := c.node(node)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(n.address), kgo.Dialer(c.dial), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return talk(ctx, client.SeedBrokers()[0])
}

// until returns the last reason that try gave, if the context ends first.
func until(ctx context.Context, try func() error) error {
	var reason error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), reason)
		case <-time.After(askEvery):
		}
	}
}
