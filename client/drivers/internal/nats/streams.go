package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A replica answers for a leader that is missing, with what little it knows.
var errLeaderless = errors.New("it has no leader")

func leaderless(cluster *jetstream.ClusterInfo) bool {
	return cluster != nil && cluster.Name != "" && cluster.Leader == ""
}

func leaderOf(info *jetstream.StreamInfo) string {
	if info.Cluster == nil {
		return ""
	}
	return info.Cluster.Leader
}

func (d *driver) streamInfo(ctx context.Context, name string) (info *jetstream.StreamInfo, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		stream, err := d.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		if info = stream.CachedInfo(); leaderless(info.Cluster) {
			return errLeaderless
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("asking about the stream %s: %w", name, err)
	}
	return info, nil
}

// Ends counts from 0, where JetStream's sequence numbers count from 1.
func (d *driver) Ends(ctx context.Context) (ends []history.Position, err error) {
	for i, name := range d.spec.Destinations {
		info, err := d.streamInfo(ctx, name)
		if err != nil {
			return nil, err
		}
		ends = append(ends, history.Position{Topic: int32(i), Offset: int64(info.State.LastSeq)})
	}
	return ends, nil
}

func (d *driver) Starts(ctx context.Context) (starts []history.Position, err error) {
	for i, name := range d.spec.Destinations {
		info, err := d.streamInfo(ctx, name)
		if err != nil {
			return nil, err
		}
		starts = append(starts, history.Position{Topic: int32(i), Offset: max(0, int64(info.State.FirstSeq)-1)})
	}
	return starts, nil
}

func (d *driver) Trim(ctx context.Context, before []history.Position) error {
	for _, p := range before {
		// To the server, a sequence of 1 means everything.
		if p.Offset < 1 {
			continue
		}
		stream, err := d.js.Stream(ctx, d.spec.Destinations[p.Topic])
		if err == nil {
			err = stream.Purge(ctx, jetstream.WithPurgeSequence(uint64(p.Offset)+1))
		}
		if err != nil {
			return fmt.Errorf("trimming the stream %s: %w", d.spec.Destinations[p.Topic], err)
		}
	}
	return nil
}

func (d *driver) Depth(ctx context.Context, subscription string) (depth int64, err error) {
	for _, name := range d.spec.Destinations {
		stream, err := d.streamInfo(ctx, name)
		if err != nil {
			return 0, err
		}
		var info *jetstream.ConsumerInfo
		if err := persist(ctx, func(ctx context.Context) error {
			consumer, err := d.js.Consumer(ctx, name, subscription)
			if err != nil {
				return err
			}
			if info = consumer.CachedInfo(); leaderless(info.Cluster) {
				return errLeaderless
			}
			return nil
		}); err != nil {
			return 0, fmt.Errorf("asking about the consumer %s: %w", subscription, err)
		}
		// The consumer's leader may have a replica of the stream that is behind, so its own count will not do.
		unseen := int64(stream.State.LastSeq) - int64(info.Delivered.Stream)
		depth += max(0, min(unseen, int64(stream.State.Msgs))) + int64(info.NumAckPending)
	}
	return depth, nil
}

func deadLettersOf(subscription string) string { return subscription + "-dead" }

func (d *driver) DeadLetters(ctx context.Context, subscription string) (client.Consumer, error) {
	if d.spec.Queue.MaxDeliveries == 0 {
		return nil, errors.New("there are no dead letters without a limit on deliveries")
	}
	return d.consumer(ctx, func(conn *nats.Conn) (client.Consumer, error) {
		return newReader(ctx, conn, []string{deadLettersOf(subscription)}, []history.Position{{}})
	})
}
