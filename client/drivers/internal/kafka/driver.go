// Package kafka drives Kafka-protocol brokers through franz-go.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	connectTimeout = 10 * time.Second
	// retryPause replaces the library's backoff of 250 ms and more, which would
	// be measured as the broker's time to recover.
	retryPause = 50 * time.Millisecond
)

type driver struct {
	seeds  []string
	access client.Access
	conn   *kgo.Client
	admin  *kadm.Client

	// spec has the queues' own topics behind the first visible destinations, which are the caller's.
	spec    client.Spec
	visible int32
	queues  map[string]*queue
	topics  map[string]int32
	created []string
	// found holds the number of partitions of each topic, if they existed already.
	found []int
	// groups are those that Provision found to be new.
	groups    []string
	abilities abilities
	// epochs holds each partition's leader epoch at the end of Provision.
	epochs     map[history.Position]int32
	traffic    traffic
	throttling throttling
	stagger    stagger
}

var _ interface {
	client.Log
	client.Queues
	client.Groups
	client.Transactions
	client.Guest
	client.SharedLog
	client.Placer
} = (*driver)(nil)

// Open returns a driver once one of the seed brokers has answered.
func Open(ctx context.Context, seeds []string, access client.Access) (client.Driver, error) {
	d := &driver{seeds: seeds, access: access}
	conn, err := d.connect()
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", strings.Join(seeds, ","), err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err := conn.Ping(ctx); err != nil {
		conn.Close()
		if err = explainRefusal(err, access); errors.Is(err, client.ErrLogin) {
			return nil, fmt.Errorf("connecting to %s: %w", strings.Join(seeds, ","), err)
		}
		return nil, fmt.Errorf("cannot reach a Kafka broker at %s: %w", strings.Join(seeds, ","), err)
	}
	d.conn, d.admin = conn, kadm.NewClient(conn)
	d.admin.SetTimeoutMillis(int32(adminTimeout.Milliseconds()))
	return d, nil
}

func (d *driver) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(d.seeds...),
		kgo.ClientID("brokerlab"),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(retryPause),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
		kgo.WithHooks(&d.throttling),
	}, loginOptions(d.access), options)...)
}

func (d *driver) Close() { d.conn.Close() }

// untilAnswered is retry.Until, but for a refusal that asking again will not change.
func untilAnswered(ctx context.Context, try func() error) error {
	var refusal error
	err := retry.Until(ctx, retryPause, func() error {
		err := try()
		if isFinal(err) {
			refusal, err = err, nil
		}
		return err
	})
	return cmp.Or(refusal, err)
}

func isFinal(err error) bool {
	code, answered := errors.AsType[*kerr.Error](err)
	return answered && !code.Retriable && code != kerr.ConcurrentTransactions && code != kerr.UnknownServerError
}
