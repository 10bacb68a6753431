// Package rabbitmq drives RabbitMQ through amqp091-go.
//
// A destination is an exchange. Under PatternQueue and PatternPubSub it fans
// out to a queue for each subscription; under PatternLog it routes to a stream
// for each partition.
package rabbitmq

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	connectTimeout = 10 * time.Second
	adminTimeout   = 2 * time.Minute
	retryPause     = 50 * time.Millisecond
)

type driver struct {
	cluster *Cluster
	admin   admin
	layout  layout

	// producers counts those made, to spread them over the nodes.
	producers atomic.Int64
	// disconnected says that a producer or a consumer has lost a connection.
	disconnected atomic.Bool
	// written says, for each stream, that it has confirmed a message.
	written []atomic.Bool
	// measuring holds a token while Depth is at work.
	measuring chan struct{}

	mu sync.Mutex
	// exchanges and queues are those that Teardown is to delete.
	exchanges, queues map[string]bool
	// workers are the open consumers of each subscription of PatternQueue.
	workers map[string]map[*consumer]bool
}

// Open returns a driver once one of the nodes has let it in.
func Open(ctx context.Context, cluster Cluster) (client.Driver, error) {
	d := &driver{
		cluster: &cluster, measuring: make(chan struct{}, 1),
		exchanges: map[string]bool{}, queues: map[string]bool{}, workers: map[string]map[*consumer]bool{},
	}
	d.admin = admin{cluster: d.cluster, links: map[int]*link{}}
	if _, err := d.admin.linkNear(ctx, 0); err != nil {
		return nil, fmt.Errorf("connecting to RabbitMQ at %s: %w", strings.Join(cluster.Addresses, ","), err)
	}
	return d, nil
}

func (d *driver) Observe(context.Context) (o client.Observations, _ error) {
	if d.disconnected.Load() {
		o.Faults = []history.Cause{history.NetworkFault}
	}
	return o, nil
}

func (d *driver) Close() { d.admin.close() }
