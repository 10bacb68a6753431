// Package drivertest owns the tests that every driver must pass.
package drivertest

import (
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

// System is a running system, and what its driver claims to do.
type System struct {
	Open func(context.Context) (client.Driver, error)
	// Pattern is the one that the core cases use.
	Pattern client.Pattern
	// The cases of each capability run if it is claimed. If not, Provision must refuse it.
	Groups, Transactions bool
	// SessionTimeout is the shortest that the system allows.
	SessionTimeout time.Duration
}

type testCase struct {
	name string
	run  func(*fixture)
}

// Run runs the cases side by side, each with destinations of its own.
func Run(t *testing.T, system System) {
	cases := slices.Clone(coreCases)
	if system.Pattern == client.PatternLog {
		cases = append(cases, logCases...)
	}
	if system.Groups {
		cases = append(cases, groupCases...)
	}
	if system.Transactions {
		cases = append(cases, transactionCases...)
	}
	run(t, system, cases)
}

// RunTransactions runs only those cases, for a system with a second way to transact.
func RunTransactions(t *testing.T, system System) { run(t, system, transactionCases) }

func run(t *testing.T, system System, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(newFixture(t, system))
		})
	}
}

// The destinations of a fixture, each with two partitions if it is a log.
const (
	input = iota
	output
)

type fixture struct {
	*testing.T
	ctx    context.Context
	system System
	spec   client.Spec
	driver client.Driver
	// group is the name of the one group, or subscription.
	group string
}

func newFixture(t *testing.T, system System) *fixture {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	prefix := "drivertest-" + rand.Text()
	f := &fixture{T: t, ctx: ctx, system: system, group: prefix + "-group", spec: client.Existing(prefix+"-in", prefix+"-out")}
	f.spec.Existing, f.spec.Pattern, f.spec.Partitions, f.spec.Transactions = false, system.Pattern, 1, system.Transactions
	if system.Pattern == client.PatternLog {
		f.spec.Partitions = 2
	}
	if system.Groups {
		f.spec.Groups = []string{f.group}
	}
	f.driver = f.provision(f.spec)
	return f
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

// sendWith gives every message one key, so that they keep their order.
func (f *fixture) sendWith(sender *client.Sender, destination int32, values ...string) error {
	f.Helper()
	for _, value := range values {
		f.must(sender.Send(f.ctx, client.Message{Destination: destination, Key: []byte("key"), Value: []byte(value)}))
	}
	return sender.Flush(f.ctx)
}

func (f *fixture) send(values ...string) {
	f.Helper()
	f.must(f.sendWith(f.sender(f.driver.Producer), input, values...))
}

func (f *fixture) consumer(destination int32, sub client.Subscription) client.Consumer {
	f.Helper()
	for partition := range int32(f.spec.Partitions) {
		sub.From = append(sub.From, history.Position{Topic: destination, Partition: partition})
	}
	consumer, err := f.driver.Consumer(f.ctx, sub)
	f.must(err)
	f.Cleanup(consumer.Close)
	return consumer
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
	for _, value := range values {
		d := f.receive(c)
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
			ctx, cancel := context.WithTimeout(f.ctx, 10*time.Millisecond)
			n, err := c.Receive(ctx, make([]client.Delivery, 1))
			cancel()
			if n > 0 || !errors.Is(err, context.DeadlineExceeded) {
				f.Fatalf("an idle consumer received %d messages (%v)", n, err)
			}
		}
		time.Sleep(time.Millisecond)
	}
}

func (f *fixture) wantOutcome(want history.Outcome) func(history.Outcome, error) {
	return func(got history.Outcome, err error) {
		f.Helper()
		if got != want || (err == nil) != (want == history.OK) {
			f.Fatalf("the outcome is %v (%v), want %v", got, err, want)
		}
	}
}
