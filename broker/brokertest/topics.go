package brokertest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	// createVersion is the last whose reply has nothing but a correlation id for a header.
	createVersion = 4
	maxReplyBytes = 1 << 20
)

// CreateTopic creates a topic, and waits until every partition has a leader that
// serves it. Configs holds topic configs such as retention.ms, and may be nil.
// Each partition has default.replication.factor replicas: three, on three nodes or more.
func (c *Cluster) CreateTopic(ctx context.Context, topic string, partitions int, configs map[string]string) error {
	if err := controller.CheckName(topic); err != nil {
		return fmt.Errorf("creating topic %q: %w", topic, err)
	}
	if partitions < 1 || partitions > controller.MaxPartitions {
		return fmt.Errorf("creating topic %q: want 1 to %d partitions, not %d", topic, controller.MaxPartitions, partitions)
	}
	asked := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: int32(partitions), ReplicationFactor: controller.Unspecified}
	for name, value := range configs {
		asked.Configs = append(asked.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	created := false
	return c.await(ctx, fmt.Sprintf("topic %q", topic), func(ctx context.Context) error {
		if !created {
			runs, err := c.upToDate(ctx)
			if err != nil {
				return err
			}
			if err := create(ctx, c.members[runs[0].id-1].clientPort.address, asked); err != nil {
				return finalError{fmt.Errorf("creating topic %q: %w", topic, err)}
			}
			created = true
		}
		return c.checkServed(ctx, topic)
	})
}

func (c *Cluster) checkServed(ctx context.Context, topic string) error {
	runs, err := c.upToDate(ctx)
	if err != nil {
		return err
	}
	t, err := topicOn(runs[0], topic)
	if err != nil {
		return err
	}
	for _, p := range t.Partitions {
		if _, err := leaderAmong(runs, p); err != nil {
			return err
		}
	}
	return nil
}

// create asks as a client would, but without compiling a client library into the caller's test.
func create(ctx context.Context, address string, topic kmsg.CreateTopicsRequestTopic) error {
	req := &kmsg.CreateTopicsRequest{
		Version: createVersion, TimeoutMillis: int32(patience.Milliseconds()), Topics: []kmsg.CreateTopicsRequestTopic{topic},
	}
	resp := &kmsg.CreateTopicsResponse{Version: createVersion}
	if err := exchange(ctx, address, req, resp); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	}
	for _, answer := range resp.Topics {
		if err := kerr.TypedErrorForCode(answer.ErrorCode); err != nil {
			if answer.ErrorMessage != nil {
				return fmt.Errorf("%s: %s", err.Message, *answer.ErrorMessage)
			}
			return err
		}
	}
	return nil
}

func exchange(ctx context.Context, address string, req kmsg.Request, resp kmsg.Response) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp4", address)
	if err != nil {
		return err
	}
	defer peer.CloseWith(ctx, socket)()
	if _, err := socket.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("brokertest")).AppendRequest(nil, req, 1)); err != nil {
		return err
	}
	var header struct{ Size, CorrelationID int32 }
	if err := binary.Read(socket, binary.BigEndian, &header); err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(socket, min(int64(header.Size)-4, maxReplyBytes)))
	if err != nil {
		return err
	}
	return resp.ReadFrom(body)
}
