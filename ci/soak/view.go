package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	pollEvery   = 20 * time.Millisecond
	pollTimeout = 2 * time.Second
)

// view is who leads, in a cluster whose replicas are all in sync.
type view struct {
	quorumLeader int32
	// leaders is keyed by partition.
	leaders map[int32]int32
	// leaderChanges is the sum of the partitions' leader epochs.
	leaderChanges int
}

// health is how far a cluster has recovered.
type health int

const (
	inSync health = iota
	// balanced is in sync, and with every partition led by its preferred replica.
	balanced
)

// await returns once every node says, alike, that the cluster is that healthy.
func (c *cluster) await(ctx context.Context, want health) (v view, err error) {
	err = eventually(ctx, func() (err error) {
		v, err = c.agreedView(ctx, want)
		return err
	})
	return v, err
}

func (c *cluster) agreedView(ctx context.Context, want health) (agreed view, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	for i, seed := range c.observer.SeedBrokers() {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(topic)}}
		var own view
		reply, err := request.RequestWith(ctx, seed)
		if err == nil {
			own, err = viewOf(reply, c.partitions, want)
		}
		switch {
		case err != nil:
			return view{}, fmt.Errorf("asking node %d: %w", i+1, err)
		case i > 0 && (own.quorumLeader != agreed.quorumLeader || !maps.Equal(own.leaders, agreed.leaders)):
			return view{}, fmt.Errorf("node %d sees %+v, and node %d sees %+v", i, agreed, i+1, own)
		}
		agreed = own
	}
	return agreed, nil
}

func viewOf(reply *kmsg.MetadataResponse, partitions int, want health) (view, error) {
	v := view{quorumLeader: reply.ControllerID, leaders: map[int32]int32{}}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if p.Leader < 0 || len(p.ISR) < nodes || want == balanced && p.Leader != p.Replicas[0] {
				return v, fmt.Errorf("partition %d has the replicas %v, with %v in sync and the leader %d", p.Partition, p.Replicas, p.ISR, p.Leader)
			}
			v.leaders[p.Partition] = p.Leader
			v.leaderChanges += int(p.LeaderEpoch)
		}
	}
	if len(v.leaders) != partitions {
		return v, fmt.Errorf("it lists %d of %d partitions", len(v.leaders), partitions)
	}
	return v, nil
}

// eventually polls until nothing stands in the way.
func eventually(ctx context.Context, obstacle func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := obstacle()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the cluster did not recover within %v: %w", patience, err)
		}
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
	}
}
