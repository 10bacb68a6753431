package drivertest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var coreCases = []testCase{
	{"messages arrive intact and in order", func(f *fixture) {
		consumer := f.reader()
		f.send("\x00\xff\r\n", "a", "b")
		f.expect(consumer, "\x00\xff\r\n", "a", "b")
	}},
	{"keys and headers arrive, or the send is rejected", func(f *fixture) {
		consumer := f.reader()
		check := func(claimed bool, sent client.Message) {
			if !claimed {
				if outcome, err := f.outcomes()(sent); outcome != history.Rejected || !errors.Is(err, errors.ErrUnsupported) {
					f.Errorf("sending %v is %v (%v), want it rejected as unsupported", sent, outcome, err)
				}
				return
			}
			f.post(sent)
			d := f.receive(consumer)
			if got := (client.Message{Key: d.Key, Value: d.Value, Headers: append([]client.Header(nil), d.Headers...)}); !reflect.DeepEqual(got, sent) {
				f.Errorf("received %v, want %v", got, sent)
			}
		}
		check(f.system.Keys, client.Message{Key: []byte("\x00key\xff"), Value: []byte("a")})
		check(f.system.Headers, client.Message{Value: []byte("b"), Headers: []client.Header{{Key: "h", Value: []byte("v")}}})
		check(true, client.Message{Value: []byte("c")})
	}},
	{"destinations are apart, and a delivery names its own", func(f *fixture) {
		second := client.Subscription{Name: f.group}
		if f.spec.Pattern == client.PatternPubSub {
			second = f.subscribe("-second")
		}
		in, out := f.reader(), f.consumer(output, second)
		f.post(f.message(output, "out"), f.message(input, "in"))
		if a, b := f.expect(in, "in")[0], f.expect(out, "out")[0]; a.Topic != input || b.Topic != output {
			f.Errorf("the deliveries are at %v and %v", a, b)
		}
		f.idle(in, out)
	}},
	{"every send completes once, even if the producer is closed", func(f *fixture) {
		var completions [50]atomic.Int32
		producer, err := f.driver().Producer(f.ctx, func(token uint32, _ history.Position, _ history.Outcome, _ error) { completions[token].Add(1) })
		f.must(err)
		for token := range completions {
			producer.Send(uint32(token), f.message(input, strconv.Itoa(token)))
		}
		producer.Close()
		for token := range completions {
			f.eventually(func() bool { return completions[token].Load() > 0 })
		}
		f.idle()
		for token := range completions {
			if n := completions[token].Load(); n != 1 {
				f.Errorf("send %d completed %d times", token, n)
			}
		}
	}},
	{"a consumer works after its context has ended", func(f *fixture) {
		consumer := f.reader()
		ended, cancel := context.WithCancel(f.ctx)
		cancel()
		if _, err := consumer.Receive(ended, make([]client.Delivery, 1)); !errors.Is(err, context.Canceled) {
			f.Errorf("got %v, want the context's error", err)
		}
		f.idle(consumer)
		f.send("a")
		f.expect(consumer, "a")
	}},
	{"a send to no destination is rejected", func(f *fixture) {
		if outcome, err := f.outcomes()(f.message(2, "a")); outcome != history.Rejected || !mentions(err, "destination 2") {
			f.Errorf("got %v (%v)", outcome, err)
		}
	}},
	{"what is not offered is refused", refusals},
}

var deduplicationCase = testCase{"a second send of an id is acknowledged and dropped", func(f *fixture) {
	consumer := f.reader()
	for _, id := range []uint64{1, 1, 2, 0, 0, 3} {
		m := f.message(input, strconv.FormatUint(id, 10))
		m.ID = id
		f.post(m)
	}
	f.expect(consumer, "1", "2", "0", "0", "3")
}}

func durabilityCases(levels []client.Durability) []testCase {
	var cases []testCase
	for _, level := range levels {
		cases = append(cases, testCase{"durability " + string(level) + " is served and promised", func(f *fixture) {
			f.spec.Durability = level
			consumer := f.reader()
			f.send("a")
			f.expect(consumer, "a")
			noLoss := f.deployment.Promise.NoLoss
			if len(f.deployment.Promise.Text) == 0 ||
				level == client.DurabilityDisk && (noLoss.Waived || slices.Contains(noLoss.Unless, history.PowerCut)) ||
				level == client.DurabilityReplicated && f.deployment.Replicas < 2 ||
				level == client.DurabilityNone && !f.system.Direct && !noLoss.Waived && len(noLoss.Unless) == 0 {
				f.Errorf("%d replicas promise %+v", f.deployment.Replicas, f.deployment.Promise)
			}
		}})
	}
	return cases
}

var retentionCase = testCase{"retention is part of the promise, and spares what is young", func(f *fixture) {
	f.spec.Retention = time.Hour
	consumer := f.reader()
	f.send("a")
	f.expect(consumer, "a")
	if !f.deployment.Promise.Retention {
		f.Errorf("the promise is %+v", f.deployment.Promise)
	}
}}

var expiryCase = testCase{"retention drops what is old", func(f *fixture) {
	f.spec.Retention = time.Second
	f.send("old")
	if f.spec.Pattern == client.PatternQueue {
		f.awaitDepth(f.group, 0)
		return
	}
	f.eventually(func() bool {
		time.Sleep(100 * time.Millisecond)
		consumer, err := f.driver().Consumer(f.ctx, f.from(input, client.Subscription{}))
		f.must(err)
		defer consumer.Close()
		// A send can keep its whole segment young, so none is made while the old one is seen.
		d, found := f.poll(consumer, 200*time.Millisecond)
		if !found {
			f.send("new")
			d = f.receive(consumer)
		}
		return string(d.Value) == "new"
	})
}}

var logCases = []testCase{
	{"a log is read again from any offset, up to its end", func(f *fixture) {
		f.send("a", "b", "c")
		consumer := f.consumer(input, client.Subscription{})
		f.expect(consumer, "a", "b")
		last := f.receive(consumer).At
		end := last
		end.Offset++
		// Some systems publish their ends a moment late.
		f.eventually(func() bool {
			ends, err := f.driver().(client.Log).Ends(f.ctx)
			f.must(err)
			if len(ends) != 2*f.spec.Partitions || ends[end.Partition].Offset > end.Offset {
				f.Fatalf("the ends are %v, want one for each partition, with %v", ends, end)
			}
			return ends[end.Partition] == end
		})
		again, err := f.driver().Consumer(f.ctx, client.Subscription{From: []history.Position{last}})
		f.must(err)
		defer again.Close()
		f.expect(again, "c")
	}},
	{"a send that is given an offset is found there", func(f *fixture) {
		acked := make(chan history.Position, 1)
		f.send("a")
		producer, err := f.driver().Producer(f.ctx, func(_ uint32, at history.Position, _ history.Outcome, _ error) { acked <- at })
		f.must(err)
		defer producer.Close()
		producer.Send(0, f.message(input, "b"))
		consumer := f.consumer(input, client.Subscription{})
		f.expect(consumer, "a")
		found := f.receive(consumer).At
		f.eventually(func() bool { return len(acked) > 0 })
		if at := <-acked; at.Offset != history.NoOffset && at != found {
			f.Errorf("acknowledged at %v, and found at %v", at, found)
		}
	}},
}

var pubSubCases = []testCase{
	{"every subscriber gets everything from when it subscribed", func(f *fixture) {
		second := f.subscribe("-late")
		early := f.reader()
		f.send("a")
		f.expect(early, "a")
		late := f.consumer(input, second)
		f.send("b", "c")
		f.expect(early, "b", "c")
		f.expect(late, "b", "c")
		early.Close()
		f.send("d")
		f.expect(late, "d")
	}},
}
