package drivertest

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/client"
)

func mentions(err error, word string) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), strings.ToLower(word))
}

// refusal is something to ask for, and a word that its refusal must have.
type refusal struct {
	word    string
	claimed bool
	ask     func(*client.Spec)
}

func refusals(f *fixture) {
	s := f.system
	all := []refusal{
		{"groups", s.Groups, func(spec *client.Spec) { spec.Groups = []string{f.group} }},
		{"transactions", s.Transactions, func(spec *client.Spec) { spec.Transactions = true }},
		{"idempotence", s.Idempotence, func(spec *client.Spec) { spec.Idempotence = true }},
		{"retention", s.Retention, func(spec *client.Spec) { spec.Retention = time.Hour }},
		{"exist", s.Existing, func(spec *client.Spec) { spec.Existing = true }},
	}
	for _, p := range []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub, "carrier pigeon"} {
		all = append(all, refusal{"pattern", p == s.Pattern || slices.Contains(s.OtherPatterns, p), func(spec *client.Spec) {
			if spec.Pattern, spec.Queue, spec.Subscriptions = p, (client.Queue{}), nil; p != client.PatternLog {
				spec.Subscriptions = []string{f.group}
			}
		}})
	}
	for _, d := range []client.Durability{client.DurabilityNone, client.DurabilityDisk, client.DurabilityReplicated, "stone"} {
		all = append(all, refusal{"durability", slices.Contains(s.Durabilities, d), func(spec *client.Spec) { spec.Durability = d }})
	}
	if s.Pattern == client.PatternQueue {
		all = append(all,
			refusal{"ack", s.AutoAck, func(spec *client.Spec) { spec.Queue.AutoAck = true }},
			refusal{"dead", s.DeadLetters, func(spec *client.Spec) { spec.Queue.MaxDeliveries = 2 }},
			refusal{"length", s.LengthLimit, func(spec *client.Spec) { spec.Queue.MaxLength = 3 }},
			refusal{"priorit", s.MaxPriority > 0, func(spec *client.Spec) { spec.Queue.MaxPriority = 1 }},
		)
	}
	for _, r := range all {
		if r.claimed {
			continue
		}
		spec := s.spec(newPrefix())
		r.ask(&spec)
		if _, err := f.open().Provision(f.ctx, spec); !errors.Is(err, errors.ErrUnsupported) || !mentions(err, r.word) {
			f.Errorf("got %v, want a refusal with the word %q, of %+v", err, r.word, spec)
		}
	}
}

// guest is the spec of a second user of the fixture's destinations.
func (f *fixture) guest() client.Spec {
	spec := f.spec
	spec.Existing, spec.Groups, spec.Transactions = true, nil, false
	return spec
}

var existingCase = testCase{"existing destinations are used and left alone", func(f *fixture) {
	consumer := f.reader()
	f.post(f.message(output, "first"))
	f.send("a")
	spec := f.guest()
	guest := f.provision(spec)
	f.must(f.sendWith(f.sender(guest.Producer), input, "b"))
	f.must(guest.Teardown(f.ctx))
	f.expect(consumer, "a", "b")
	f.send("c")
	f.expect(consumer, "c")
	if spec.Pattern == client.PatternPubSub {
		// A channel may be no more than a name.
		return
	}
	spec.Destinations = []string{f.group + "-absent"}
	if _, err := f.open().Provision(f.ctx, spec); !mentions(err, spec.Destinations[0]) {
		f.Errorf("a missing destination gives %v", err)
	}
}}

var teardownCase = testCase{"teardown deletes its own and nothing else", func(f *fixture) {
	f.post(f.message(input, "a"), f.message(output, "a"))
	rival := f.open()
	if _, err := rival.Provision(f.ctx, f.spec); !mentions(err, "exist") {
		f.Errorf("claiming destinations in use gives %v, want to hear that they exist", err)
	}
	f.must(rival.Teardown(f.ctx))

	// The neighbour's names are the start of the fixture's.
	spec := f.spec
	spec.Groups, spec.Destinations, spec.Subscriptions = nil, shortened(spec.Destinations), shortened(spec.Subscriptions)
	neighbour := f.provision(spec)
	f.must(f.sendWith(f.sender(neighbour.Producer), input, "b"))
	f.must(neighbour.Teardown(f.ctx))
	f.expect(f.reader(), "a")

	// Only what is gone can be made again. Some systems delete in the background.
	f.eventually(func() bool {
		heir := f.open()
		_, err := heir.Provision(f.ctx, spec)
		if err != nil {
			f.Logf("provisioning again: %v", err)
			time.Sleep(100 * time.Millisecond)
		}
		f.must(heir.Teardown(f.ctx))
		return err == nil
	})
}}

func shortened(names []string) []string {
	var short []string
	for _, name := range names {
		short = append(short, name[:len(name)-1])
	}
	return short
}
