// Package http is the baseline without a broker: each consumer is an HTTP server
// on loopback, which producers call and wait for.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// callsSetting bounds a producer's calls under way, each of which takes a connection.
	callsSetting           = "calls"
	defaultCalls, maxCalls = 64, 4096
)

type driver struct {
	spec  client.Spec
	calls int
	// services has one for each subscription.
	services []*service
}

var _ client.Queues = (*driver)(nil)

// Open returns a driver. There is nothing to connect to until it has consumers.
func Open() client.Driver { return new(driver) }

func (d *driver) Provision(_ context.Context, spec client.Spec) (client.Deployment, error) {
	if lacks := lacking(spec); lacks != "" {
		return client.Deployment{}, unsupported.Errorf("http has no broker, and so no %s", lacks)
	}
	q := &spec.Queue
	if len(spec.Destinations) == 0 || len(spec.Subscriptions) == 0 || q.Prefetch < 0 || q.AckWait < 0 {
		return client.Deployment{}, errors.New("a spec needs a destination and a subscription, and no negative prefetch or ack wait")
	}
	d.calls = defaultCalls
	for name, value := range spec.Settings {
		var err error
		if d.calls, err = strconv.Atoi(value); name != callsSetting || err != nil || d.calls < 1 || d.calls > maxCalls {
			return client.Deployment{}, unsupported.Errorf("http has one setting, %s, from 1 to %d, and not %s=%s", callsSetting, maxCalls, name, value)
		}
	}
	q.Prefetch, q.AckWait = cmp.Or(q.Prefetch, queuedefault.Prefetch), cmp.Or(q.AckWait, queuedefault.AckWait)
	q.AutoAck = q.AutoAck || spec.Pattern == client.PatternPubSub
	d.spec = spec
	for _, name := range spec.Subscriptions {
		d.services = append(d.services, newService(name, len(spec.Destinations)))
	}
	return d.describe(), nil
}

// lacking names the first thing in the spec that cannot be had.
func lacking(spec client.Spec) string {
	for _, c := range []struct {
		asked bool
		what  string
	}{
		{spec.Pattern != client.PatternQueue && spec.Pattern != client.PatternPubSub, fmt.Sprintf("%q pattern", spec.Pattern)},
		{spec.Existing, "destinations that exist already"},
		{len(spec.Groups) > 0, "groups"},
		{spec.Transactions, "transactions"},
		{spec.Idempotence, "idempotence"},
		{spec.Durability != "" && spec.Durability != client.DurabilityNone, fmt.Sprintf("%q durability", spec.Durability)},
		{spec.Retention != 0, "retention"},
		{spec.Partitions > 1, "partitions"},
		{spec.Replicas > 1, "replicas"},
		{spec.Acks == client.AcksNone, "acks=0: every call is answered"},
		{spec.Compression != "" && spec.Compression != client.NoCompression || spec.Linger != 0, "batches to compress or linger for"},
		{spec.Queue.MaxDeliveries > 0, "dead letters"},
		{spec.Queue.MaxPriority > 0, "priorities"},
		{spec.Queue.MaxLength > 0, "length limit"},
	} {
		if c.asked {
			return c.what
		}
	}
	return ""
}

func (d *driver) describe() client.Deployment {
	answered := "A send is acknowledged only once a consumer has finished with it, so none that is acknowledged can be lost."
	if d.spec.Queue.AutoAck {
		answered = "A send is acknowledged as soon as a consumer has received it."
	}
	byClient, absent := []client.Feature{client.FeatureQueue, client.FeatureNack}, "a send fails while no consumer is up"
	if d.spec.Pattern == client.PatternPubSub {
		byClient, absent = []client.Feature{client.FeaturePubSub}, "a subscriber misses what is sent while it is down"
	}
	return client.Deployment{
		Partitions: 1, Library: "net/http", ByClient: byClient,
		Promise: history.Promise{Order: history.Guarantee{Waived: true}, Text: []string{
			"There is no broker and nothing is stored: " + absent + ", and a send waits while its consumer is slow.",
			answered,
			"A call that times out or whose consumer crashes is not made again, and its outcome is unknown.",
			"Calls run side by side, so they keep no order.",
		}},
		Settings: []client.Setting{
			{Group: "producer", Name: callsSetting, Value: strconv.Itoa(d.calls)},
			{Group: "producer", Name: "timeout", Value: d.spec.Queue.AckWait.String()},
			{Group: "producer", Name: "protocol", Value: "HTTP/1.1 with keep-alive, to each consumer in turn"},
		},
	}
}

func (d *driver) service(subscription string) (*service, error) {
	for _, s := range d.services {
		if s.name == subscription {
			return s, nil
		}
	}
	return nil, fmt.Errorf("there is no subscription %q: Provision was given %q", subscription, d.spec.Subscriptions)
}

func (d *driver) checkDestination(index int32) error {
	if index < 0 || int(index) >= len(d.spec.Destinations) {
		return fmt.Errorf("there is no destination %d: Provision was given %d", index, len(d.spec.Destinations))
	}
	return nil
}

// Depth counts the calls that consumers have yet to answer.
func (d *driver) Depth(_ context.Context, subscription string) (int64, error) {
	s, err := d.service(subscription)
	if err != nil {
		return 0, err
	}
	return s.unanswered.Load(), nil
}

func (*driver) DeadLetters(context.Context, string) (client.Consumer, error) {
	return nil, unsupported.Errorf("http has no broker, and so no dead letters")
}

func (*driver) Observe(context.Context) (client.Observations, error) {
	return client.Observations{}, nil
}
func (*driver) Teardown(context.Context) error { return nil }
func (*driver) Close()                         {}
