package drivertest

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var coreCases = []testCase{
	{"messages arrive intact and in order", func(f *fixture) {
		consumer := f.consumer(input, client.Subscription{Name: f.group})
		sender := f.sender(f.driver.Producer)
		sent := client.Message{Key: []byte("key"), Value: []byte("\x00\xff"), Headers: []client.Header{{Key: "h", Value: []byte("v")}}}
		f.must(sender.Send(f.ctx, sent))
		f.must(f.sendWith(sender, input, "a", "b"))
		d := f.receive(consumer)
		if got := (client.Message{Key: d.Key, Value: d.Value, Headers: d.Headers}); !reflect.DeepEqual(got, sent) {
			f.Errorf("received %v, want %v", got, sent)
		}
		f.expect(consumer, "a", "b")
	}},
	{"a consumer works after its context has ended", func(f *fixture) {
		consumer := f.consumer(input, client.Subscription{Name: f.group})
		ended, cancel := context.WithCancel(f.ctx)
		cancel()
		if _, err := consumer.Receive(ended, make([]client.Delivery, 1)); !errors.Is(err, context.Canceled) {
			f.Errorf("got %v, want the context's error", err)
		}
		f.send("a")
		f.expect(consumer, "a")
	}},
	{"a send to no destination is rejected", func(f *fixture) {
		if err := f.sendWith(f.sender(f.driver.Producer), 2, "a"); err == nil || !strings.Contains(err.Error(), "destination 2") {
			f.Errorf("got %v", err)
		}
	}},
	{"what is not offered is refused", func(f *fixture) {
		specs := map[string]client.Spec{}
		for _, name := range []string{"pattern", "groups", "transactions"} {
			spec := f.spec
			spec.Destinations, spec.Groups = []string{f.group + "-" + name}, nil
			switch {
			case name == "pattern":
				spec.Pattern = "carrier pigeon"
			case name == "groups" && !f.system.Groups:
				spec.Groups = []string{f.group}
			case name == "transactions" && !f.system.Transactions:
				spec.Transactions = true
			default:
				continue
			}
			specs[name] = spec
		}
		for name, spec := range specs {
			if _, err := f.open().Provision(f.ctx, spec); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
				f.Errorf("asking for %s: got %v, want a refusal by name", name, err)
			}
		}
	}},
	{"existing destinations are used and left alone", func(f *fixture) {
		spec := client.Existing(f.spec.Destinations...)
		spec.Pattern = f.spec.Pattern
		consumer := f.consumer(input, client.Subscription{Name: f.group})
		guest := f.provision(spec)
		f.must(f.sendWith(f.sender(guest.Producer), input, "a"))
		f.must(guest.Teardown(f.ctx))
		f.send("b")
		f.expect(consumer, "a", "b")

		spec.Destinations = []string{f.group + "-absent"}
		if _, err := f.open().Provision(f.ctx, spec); err == nil || !strings.Contains(err.Error(), spec.Destinations[0]) {
			f.Errorf("a missing destination gives %v", err)
		}
	}},
}

var logCases = []testCase{
	{"a log is read again from any offset, up to its end", func(f *fixture) {
		f.send("a", "b", "c")
		end := f.expect(f.consumer(input, client.Subscription{}), "a", "b", "c")[0]
		ends, err := f.driver.(client.Log).Ends(f.ctx)
		f.must(err)
		if len(ends) != 4 || ends[end.Partition] != end {
			f.Errorf("the ends are %v, want four with %v", ends, end)
		}
		end.Offset--
		again, err := f.driver.Consumer(f.ctx, client.Subscription{From: []history.Position{end}})
		f.must(err)
		defer again.Close()
		f.expect(again, "c")
	}},
}
