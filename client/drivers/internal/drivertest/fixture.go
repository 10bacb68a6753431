package drivertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// patience bounds a case. No case waits for it unless it fails.
const patience = 2 * time.Minute

// The destinations of a fixture.
const (
	input = iota
	output
)

type fixture struct {
	*testing.T
	ctx    context.Context
	system System
	// spec may be changed until the first call of driver.
	spec        client.Spec
	provisioned client.Driver
	deployment  client.Deployment
	// group is the name of the one group, or of the first subscription.
	group string
	out   *client.Sender
}

func newFixture(t *testing.T, system System) *fixture {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	prefix := newPrefix()
	return &fixture{T: t, ctx: ctx, system: system, group: prefix + "-group", spec: system.spec(prefix)}
}

func newPrefix() string { return "drivertest-" + rand.Text() }

func (s System) spec(prefix string) client.Spec {
	spec := client.Existing(prefix+"-in", prefix+"-out")
	spec.ExistingGroups = false
	spec.Existing, spec.Pattern, spec.Partitions, spec.MaxMessageBytes = false, s.Pattern, cmp.Or(s.Partitions, 1), 1024
	spec.Idempotence, spec.Transactions = s.Idempotence, s.Transactions
	if s.Groups {
		spec.Groups = []string{prefix + "-group"}
	}
	if s.Pattern != client.PatternLog {
		spec.Subscriptions = []string{prefix + "-group"}
	}
	if s.Pattern == client.PatternQueue {
		// However slow the machine, nothing comes again unless a case hands it back.
		spec.Queue.AckWait = patience
	}
	if s.Tune != nil {
		s.Tune(&spec)
	}
	return spec
}

// driver provisions the fixture's spec when it is first called.
func (f *fixture) driver() client.Driver {
	f.Helper()
	if f.provisioned == nil {
		f.provisioned = f.open()
		var err error
		f.deployment, err = f.provisioned.Provision(f.ctx, f.spec)
		f.must(err)
	}
	return f.provisioned
}

// subscribe adds a subscription to the spec.
func (f *fixture) subscribe(suffix string) client.Subscription {
	f.spec.Subscriptions = append(f.spec.Subscriptions, f.group+suffix)
	return client.Subscription{Name: f.group + suffix}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open() client.Driver {
	f.Helper()
	driver, err := f.system.Open(f.ctx)
	f.must(err)
	f.Cleanup(func() {
		if err := driver.Teardown(f.ctx); err != nil {
			f.Errorf("tearing down: %v", err)
		}
		driver.Close()
	})
	return driver
}

func (f *fixture) provision(spec client.Spec) client.Driver {
	f.Helper()
	driver := f.open()
	_, err := driver.Provision(f.ctx, spec)
	f.must(err)
	return driver
}

func (f *fixture) sender(open func(context.Context, client.Completion) (client.Producer, error)) *client.Sender {
	f.Helper()
	sender, err := client.NewSender(f.ctx, open, client.Buffer{})
	f.must(err)
	f.Cleanup(sender.Close)
	return sender
}

// message has the one key where there are keys, so that all keep their order.
func (f *fixture) message(destination int32, value string) client.Message {
	m := client.Message{Destination: destination, Value: []byte(value)}
	if f.system.Keys {
		m.Key = []byte("key")
	}
	return m
}

func (f *fixture) sendWith(sender *client.Sender, destination int32, values ...string) error {
	f.Helper()
	for _, value := range values {
		f.must(sender.Send(f.ctx, f.message(destination, value)))
	}
	return sender.Flush(f.ctx)
}

// post sends the messages, and wants each acknowledged if that needs no consumer.
func (f *fixture) post(messages ...client.Message) {
	f.Helper()
	if f.out == nil {
		f.out = f.sender(f.driver().Producer)
	}
	for _, m := range messages {
		f.must(f.out.Send(f.ctx, m))
	}
	if !f.system.Direct {
		f.must(f.out.Flush(f.ctx))
	}
}

func (f *fixture) send(values ...string) {
	f.Helper()
	var messages []client.Message
	for _, value := range values {
		messages = append(messages, f.message(input, value))
	}
	f.post(messages...)
}

// outcomes returns a function that sends one message, and says how that ended.
func (f *fixture) outcomes() func(client.Message) (history.Outcome, error) {
	f.Helper()
	type ending struct {
		outcome history.Outcome
		err     error
	}
	ended := make(chan ending, 1)
	producer, err := f.driver().Producer(f.ctx, func(_ uint32, _ history.Position, o history.Outcome, err error) { ended <- ending{o, err} })
	f.must(err)
	f.Cleanup(producer.Close)
	return func(m client.Message) (history.Outcome, error) {
		f.Helper()
		producer.Send(0, m)
		select {
		case e := <-ended:
			return e.outcome, e.err
		case <-f.ctx.Done():
			f.Fatal("a send never ended")
			return history.Unknown, nil
		}
	}
}

// reader is a consumer of the input, under the first subscription.
func (f *fixture) reader() client.Consumer {
	f.Helper()
	return f.consumer(input, client.Subscription{Name: f.group})
}

// from has the subscription start at the beginning of every partition of a destination.
func (f *fixture) from(destination int32, sub client.Subscription) client.Subscription {
	for partition := range int32(f.spec.Partitions) {
		sub.From = append(sub.From, history.Position{Topic: destination, Partition: partition})
	}
	return sub
}

func (f *fixture) consumer(destination int32, sub client.Subscription) client.Consumer {
	f.Helper()
	consumer, err := f.driver().Consumer(f.ctx, f.from(destination, sub))
	f.must(err)
	f.Cleanup(consumer.Close)
	return consumer
}

// poll is receive, but waits only so long.
func (f *fixture) poll(c client.Consumer, wait time.Duration) (_ client.Delivery, found bool) {
	f.Helper()
	f.must(f.ctx.Err())
	ctx, cancel := context.WithTimeout(f.ctx, wait)
	defer cancel()
	var into [1]client.Delivery
	n, err := c.Receive(ctx, into[:])
	if !errors.Is(err, context.DeadlineExceeded) {
		f.must(err)
	}
	return into[0], n > 0
}

// receive returns one delivery, whose bytes last until the next.
func (f *fixture) receive(c client.Consumer) client.Delivery {
	f.Helper()
	var into [1]client.Delivery
	_, err := c.Receive(f.ctx, into[:])
	f.must(err)
	return into[0]
}

// expect returns the position after the last of the values, which must come next.
func (f *fixture) expect(c client.Consumer, values ...string) []history.Position {
	f.Helper()
	var next history.Position
	values = slices.Clone(values)
	for i := range values {
		d := f.receive(c)
		if j := slices.Index(values[i:], string(d.Value)); j > 0 && f.system.Direct {
			values[i], values[i+j] = values[i+j], values[i]
		}
		value := values[i]
		if string(d.Value) != value {
			f.Fatalf("received %q at %v, want %q", d.Value, d.At, value)
		}
		next = d.At
	}
	next.Offset++
	return []history.Position{next}
}

// eventually gives the consumers a moment each until done, and wants no message from them.
func (f *fixture) eventually(done func() bool, consumers ...client.Consumer) {
	f.Helper()
	for !done() {
		f.must(f.ctx.Err())
		for _, c := range consumers {
			if d, found := f.poll(c, 10*time.Millisecond); found {
				f.Fatalf("an idle consumer received %q", d.Value)
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// idle wants no message for a moment. A slow machine can only make it miss one.
func (f *fixture) idle(consumers ...client.Consumer) {
	f.Helper()
	start := time.Now()
	f.eventually(func() bool { return time.Since(start) > 100*time.Millisecond }, consumers...)
}

func (f *fixture) wantOutcome(want history.Outcome) func(history.Outcome, error) {
	return func(got history.Outcome, err error) {
		f.Helper()
		if got != want || (err == nil) != (want == history.OK) {
			f.Fatalf("the outcome is %v (%v), want %v", got, err, want)
		}
	}
}
