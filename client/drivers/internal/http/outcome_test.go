package http

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// rig has one producer, with at most one send under way.
type rig struct {
	*testing.T
	ctx      context.Context
	driver   client.Driver
	producer client.Producer
	outcomes chan history.Outcome
}

func queueSpec(subscriptions ...string) client.Spec {
	return client.Spec{Pattern: client.PatternQueue, Destinations: []string{"tasks"}, Subscriptions: subscriptions, Queue: client.Queue{AckWait: time.Hour}}
}

func newRig(t *testing.T, spec client.Spec) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, driver: Open(), outcomes: make(chan history.Outcome, 1)}
	_, err := r.driver.Provision(ctx, spec)
	r.must(err)
	r.producer, err = r.driver.Producer(ctx, func(_ uint32, _ history.Position, o history.Outcome, _ error) { r.outcomes <- o })
	r.must(err)
	t.Cleanup(r.producer.Close)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) send() { r.producer.Send(0, client.Message{Value: []byte("task")}) }

func (r *rig) consumer(name string) *consumer {
	c, err := r.driver.Consumer(r.ctx, client.Subscription{Name: name})
	r.must(err)
	r.Cleanup(c.Close)
	return c.(*consumer)
}

func (r *rig) receive(c *consumer) client.Delivery {
	r.Helper()
	into := make([]client.Delivery, 1)
	_, err := c.Receive(r.ctx, into)
	r.must(err)
	return into[0]
}

func (r *rig) finish(c *consumer) {
	r.Helper()
	r.must(c.Ack(r.ctx, []uint64{r.receive(c).Receipt}))
}

func (r *rig) want(want history.Outcome, when string) {
	r.Helper()
	select {
	case got := <-r.outcomes:
		if got != want {
			r.Errorf("%s a send is %v, want %v", when, got, want)
		}
	case <-r.ctx.Done():
		r.Fatalf("%s a send never ends", when)
	}
}

func TestASendEndsAsItsConsumerDoes(t *testing.T) {
	r := newRig(t, queueSpec("workers"))
	r.send()
	r.want(history.Rejected, "with no consumer")

	first := r.consumer("workers")
	r.send()
	r.receive(first)
	second := r.consumer("workers")
	first.Close()
	again := r.receive(second)
	if again.Redeliveries != 1 || len(r.outcomes) > 0 {
		t.Fatalf("after a close came %+v, and %d sends have ended", again, len(r.outcomes))
	}
	r.must(second.Ack(r.ctx, []uint64{again.Receipt}))
	r.want(history.OK, "after an ack")

	r.send()
	r.receive(second)
	third := r.consumer("workers")
	second.Abandon()
	r.want(history.Unknown, "after a crash")

	r.send()
	r.receive(third)
	third.Close()
	r.want(history.Unknown, "after a delivery that nobody can repeat")
}

func TestASendToAConsumerThatNeverAnswersTimesOut(t *testing.T) {
	spec := queueSpec("workers")
	spec.Queue.AckWait = 50 * time.Millisecond
	r := newRig(t, spec)
	r.consumer("workers")
	r.send()
	// On a starved machine the time can run out before the call is made.
	if got := <-r.outcomes; got == history.OK {
		t.Error("a message that nobody received is acknowledged")
	}
}

func TestASendNeedsEverySubscription(t *testing.T) {
	r := newRig(t, queueSpec("billing", "shipping"))
	r.send()
	r.want(history.Rejected, "with neither up")
	billing := r.consumer("billing")
	r.send()
	r.finish(billing)
	r.want(history.Unknown, "with one of two up")
	shipping := r.consumer("shipping")
	r.send()
	r.finish(shipping)
	r.finish(billing)
	r.want(history.OK, "with both up")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, settings := range []map[string]string{{"calls": "0"}, {"calls": "many"}, {"cals": "8"}} {
		spec := queueSpec("workers")
		spec.Settings = settings
		if _, err := Open().Provision(t.Context(), spec); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v gives %v", settings, err)
		}
	}
}
