package semantics

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/result"
)

type kafkaDriver interface {
	client.Driver
	client.Queues
	client.Transactions
}

// liar is a real driver that changes what it is asked, or what it delivers.
type liar struct {
	kafkaDriver
	spec         func(*client.Spec)
	subscription func(*client.Subscription)
	batch        func([]client.Delivery) []client.Delivery
}

func (l liar) Provision(ctx context.Context, spec client.Spec) (client.Deployment, error) {
	if l.spec != nil {
		l.spec(&spec)
	}
	return l.kafkaDriver.Provision(ctx, spec)
}

func (l liar) Consumer(ctx context.Context, s client.Subscription) (client.Consumer, error) {
	if l.subscription != nil {
		l.subscription(&s)
	}
	c, err := l.kafkaDriver.Consumer(ctx, s)
	if err != nil || l.batch == nil {
		return c, err
	}
	return lyingConsumer{c, l.batch}, nil
}

type lyingConsumer struct {
	client.Consumer
	batch func([]client.Delivery) []client.Delivery
}

func (c lyingConsumer) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	n, err := c.Consumer.Receive(ctx, into)
	return len(c.batch(into[:n])), err
}

func isMessage(id uint64) func(client.Delivery) bool {
	return func(d client.Delivery) bool { return binary.BigEndian.Uint64(d.Value) == id }
}

func withoutSeventh(batch []client.Delivery) []client.Delivery {
	return slices.DeleteFunc(batch, isMessage(7))
}

// seventhAsEighth makes two messages change places, however they are batched.
func seventhAsEighth(batch []client.Delivery) []client.Delivery {
	for i, d := range batch {
		if id := binary.BigEndian.Uint64(d.Value); id == 7 || id == 8 {
			batch[i].Value = binary.BigEndian.AppendUint64(nil, 15-id)
		}
	}
	return batch
}

func targetOf(t *testing.T, lie liar) Target {
	cluster, err := testbed.Launch(t.Context(), testbed.Options{System: "reference", Dir: t.TempDir(), LogDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Close() })
	open := func(ctx context.Context) (client.Driver, error) {
		driver, err := drivers.Open(ctx, cluster.URL())
		if err != nil {
			return nil, err
		}
		l := lie
		l.kafkaDriver = driver.(kafkaDriver)
		return l, nil
	}
	return Target{Open: open, Launch: func(context.Context, client.Durability, []chaos.Action) (*Instance, error) {
		return &Instance{Open: open, Cluster: cluster, Roles: cluster.Roles, Close: func() {}}, nil
	}}
}

func named(name string) Experiment {
	return All()[slices.IndexFunc(All(), func(e Experiment) bool { return e.Name == name })]
}

func TestALieIsABrokenPromise(t *testing.T) {
	for name, c := range map[string]struct {
		lie  liar
		want string
	}{
		"order":                  {liar{batch: seventhAsEighth}, "1 messages came after a later one"},
		"survives a restart":     {liar{batch: withoutSeventh}, "1 of 100 acknowledged messages were lost"},
		"a late subscriber":      {liar{batch: withoutSeventh}, "without 1 of its messages"},
		"replay":                 {liar{subscription: func(s *client.Subscription) { s.From[0].Offset *= 2 }}, "gave 20 messages"},
		"priority":               {liar{spec: func(s *client.Spec) { s.Queue.MaxPriority = 0 }}, "lowest priority came before"},
		"backpressure":           {liar{spec: func(s *client.Spec) { s.Queue.MaxLength = 0 }}, "took 200 messages"},
		"retry and dead letters": {liar{spec: func(s *client.Spec) { s.Queue.MaxDeliveries++ }}, "delivered 4 times"},
		"transactions":           {liar{subscription: func(s *client.Subscription) { s.Isolation = client.ReadUncommitted }}, "5 of one that was given up"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := named(name).Run(t.Context(), targetOf(t, c.lie))
			if err != nil || got.Support != result.BrokenPromise || got.Status != result.CaseFail || !strings.Contains(got.Detail, c.want) {
				t.Errorf("got %+v (%v), want a broken promise that says %q", got, err, c.want)
			}
		})
	}
}

func TestASystemThatCannotBeReachedGetsNoFinding(t *testing.T) {
	refusal := Target{Open: func(context.Context) (client.Driver, error) { return nil, errors.ErrUnsupported }}
	if got, err := named("priority").Run(t.Context(), refusal); err == nil {
		t.Errorf("it was found to be %q", got.Support)
	}
}
