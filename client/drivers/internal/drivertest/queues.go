package drivertest

import (
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

type worker interface {
	client.Consumer
	client.Settler
}

func (f *fixture) worker() worker {
	f.Helper()
	return f.reader().(worker)
}

// take returns the receipts of the values, which must come next, in any order.
func (f *fixture) take(c client.Consumer, values ...string) []uint64 {
	f.Helper()
	receipts, missing := make([]uint64, len(values)), slices.Clone(values)
	for range values {
		d := f.receive(c)
		i := slices.Index(missing, string(d.Value))
		if i < 0 {
			f.Fatalf("received %q, want one of %q", d.Value, missing)
		}
		receipts[i], missing[i] = d.Receipt, ""
	}
	return receipts
}

func (f *fixture) depth(subscription string) int64 {
	f.Helper()
	depth, err := f.driver().(client.Queues).Depth(f.ctx, subscription)
	f.must(err)
	return depth
}

func (f *fixture) awaitDepth(subscription string, want int64) {
	f.Helper()
	for got := f.depth(subscription); got != want; got = f.depth(subscription) {
		select {
		case <-f.ctx.Done():
			f.Fatalf("the depth stays at %d, want %d", got, want)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (f *fixture) wantUnsettled(when string) {
	f.Helper()
	if f.depth(f.group) == 0 {
		f.Fatalf("the depth is zero %s", when)
	}
}

// queueCases hold wherever consumers are there before the messages.
var queueCases = []testCase{
	{"competing consumers each get some, and none gets another's", competition},
	{"a nack brings a message again, and an ack does not", func(f *fixture) {
		w := f.worker()
		f.send("a", "b")
		receipts := f.take(w, "a", "b")
		f.must(w.Nack(f.ctx, receipts[:1]))
		f.must(w.Ack(f.ctx, receipts[1:]))
		again := f.receive(w)
		if string(again.Value) != "a" || f.system.Keys && string(again.Key) != "key" || f.system.Redeliveries && again.Redeliveries != 1 {
			f.Fatalf("after a nack came %+v", again)
		}
		f.must(w.Ack(f.ctx, []uint64{again.Receipt}))
		f.awaitDepth(f.group, 0)
		f.idle(w)
	}},
	{"a consumer holds no more than its prefetch", func(f *fixture) {
		f.spec.Queue.Prefetch = 2
		w := f.worker()
		f.send("a", "a", "a", "a", "a")
		receipts := f.take(w, "a", "a")
		f.idle(w)
		f.must(w.Ack(f.ctx, receipts[1:]))
		receipts[1] = f.take(w, "a")[0]
		f.idle(w)
		f.must(w.Ack(f.ctx, receipts))
		f.take(w, "a", "a")
	}},
}

func competition(f *fixture) {
	f.spec.Partitioner, f.spec.Queue.Prefetch = client.RoundRobin, 1
	workers := []worker{f.worker(), f.worker()}
	var shares [2]int
	seen := map[string]int{}
	work := func() {
		for i, w := range workers {
			if d, found := f.poll(w, 10*time.Millisecond); found {
				shares[i]++
				seen[string(d.Value)]++
				f.must(w.Ack(f.ctx, []uint64{d.Receipt}))
			}
		}
	}
	// A system may repeat messages while it divides the work, so these are not counted.
	for shares[0] == 0 || shares[1] == 0 {
		f.post(client.Message{Value: []byte("probe")}, client.Message{Value: []byte("probe")})
		work()
		work()
	}
	const tasks = 10
	for i := range tasks {
		f.post(client.Message{Value: []byte(strconv.Itoa(i))})
	}
	for len(seen) <= tasks || f.depth(f.group) > 0 {
		work()
	}
	for i := range tasks {
		if n := seen[strconv.Itoa(i)]; n != 1 {
			f.Errorf("task %d was delivered %d times", i, n)
		}
	}
}

// keepingCases need a system that holds messages.
var keepingCases = []testCase{
	{"every subscription gets every message, and has its own depth", func(f *fixture) {
		second := f.subscribe("-second")
		f.send("a", "b")
		w := f.worker()
		f.must(w.Ack(f.ctx, f.take(w, "a", "b")))
		f.awaitDepth(f.group, 0)
		f.awaitDepth(second.Name, 2)
		f.expect(f.consumer(input, second), "a", "b")
	}},
	{"depth counts what waits and what is in hand, in every destination", func(f *fixture) {
		f.awaitDepth(f.group, 0)
		f.send("a", "b")
		f.wantUnsettled("after a send")
		w := f.worker()
		receipts := f.take(w, "a", "b")
		f.wantUnsettled("with messages in hand")
		f.must(w.Ack(f.ctx, receipts[1:]))
		f.wantUnsettled("with the first message in hand")
		f.must(w.Nack(f.ctx, receipts[:1]))
		f.wantUnsettled("after a nack")
		f.must(w.Ack(f.ctx, f.take(w, "a")))
		f.awaitDepth(f.group, 0)
		f.post(f.message(input, "c"), f.message(output, "d"))
		f.awaitDepth(f.group, 2)
	}},
	{"closing hands back what is not acknowledged, and only that", func(f *fixture) {
		f.send("a", "b", "c")
		first := f.worker()
		receipts := f.take(first, "a", "b", "c")
		f.must(first.Ack(f.ctx, receipts[2:]))
		f.must(first.Ack(f.ctx, receipts[:1]))
		first.Close()
		second := f.worker()
		f.must(second.Ack(f.ctx, f.take(second, "b")))
		f.awaitDepth(f.group, 0)
		f.idle(second)
	}},
	{"what a crashed consumer held goes to another", func(f *fixture) {
		f.spec.Queue.AckWait = max(f.system.SessionTimeout, time.Second)
		f.send("a")
		crashed := f.worker()
		f.take(crashed, "a")
		crashed.Abandon()
		crashed.Close()
		f.wantUnsettled("after a crash")
		f.take(f.worker(), "a")
	}},
}

var autoAckCase = testCase{"an automatic ack settles a message that is never processed", func(f *fixture) {
	f.spec.Queue.AutoAck, f.spec.Queue.AckWait = true, max(f.system.SessionTimeout, 2*time.Second)
	crashed := f.worker()
	f.send("a", "b")
	f.must(crashed.Ack(f.ctx, f.take(crashed, "a", "b")[1:]))
	f.awaitDepth(f.group, 0)
	crashed.Abandon()
	// Until the system notices the crash, it may lose more.
	for heir := f.worker(); ; {
		f.send("later")
		if d, found := f.poll(heir, 200*time.Millisecond); found {
			if string(d.Value) != "later" {
				f.Errorf("%q came again", d.Value)
			}
			return
		}
	}
}}

var deadLetterCase = testCase{"a message that is handed back too often is a dead letter", func(f *fixture) {
	f.spec.Queue.MaxDeliveries = 3
	other := f.subscribe("-other")
	f.send("poison", "good")
	w := f.worker()
	receipts := f.take(w, "poison", "good")
	f.must(w.Ack(f.ctx, receipts[1:]))
	f.must(w.Nack(f.ctx, receipts[:1]))
	f.must(w.Nack(f.ctx, f.take(w, "poison")))
	f.must(w.Nack(f.ctx, f.take(w, "poison")))
	f.eventually(func() bool { return f.depth(f.group) == 0 }, w)
	letters := func(subscription string) client.Consumer {
		c, err := f.driver().(client.Queues).DeadLetters(f.ctx, subscription)
		f.must(err)
		f.Cleanup(c.Close)
		return c
	}
	if d := f.receive(letters(f.group)); string(d.Value) != "poison" || d.At.Topic != input || f.system.Keys && string(d.Key) != "key" {
		f.Errorf("the dead letter is %+v", d)
	}
	f.idle(w, letters(other.Name))
}}

var priorityCase = testCase{"waiting messages come by priority", func(f *fixture) {
	f.spec.Queue.MaxPriority, f.spec.Queue.Prefetch = f.system.MaxPriority, 1
	urgent := f.message(input, "urgent")
	urgent.Priority = f.system.MaxPriority
	f.post(f.message(input, "a"), f.message(input, "b"), urgent)
	w := f.worker()
	for _, value := range []string{"urgent", "a", "b"} {
		f.must(w.Ack(f.ctx, f.take(w, value)))
	}
}}

var lengthLimitCase = testCase{"a full queue rejects sends, and drops nothing", func(f *fixture) {
	// A replicated queue may hear late that it is full.
	const limit, overshoot = 3, 20
	f.spec.Queue.MaxLength = limit
	send := f.outcomes()
	var accepted []string
	for {
		value := strconv.Itoa(len(accepted))
		outcome, err := send(f.message(input, value))
		if outcome == history.Rejected && len(accepted) >= limit {
			break
		}
		f.wantOutcome(history.OK)(outcome, err)
		if accepted = append(accepted, value); len(accepted) > limit+overshoot {
			f.Fatalf("a queue of %d took %d messages", limit, len(accepted))
		}
	}
	w := f.worker()
	f.must(w.Ack(f.ctx, f.take(w, accepted...)))
	f.awaitDepth(f.group, 0)
	f.eventually(func() bool { outcome, _ := send(f.message(input, "more")); return outcome == history.OK })
	f.take(w, "more")
}}
