package rabbitmq

import (
	"errors"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (r *rig) queue() string { return queueName(r.spec.Destinations[0], "workers") }

func (r *rig) inspect() (q amqp.Queue) {
	r.Helper()
	r.must(r.driver.admin.askOnly(r.ctx, 1, func(ch *amqp.Channel) (err error) {
		q, err = inspect(ch, r.queue())
		return err
	}))
	return q
}

var outcomeCases = map[string]func(*rig){
	"an unroutable message is rejected, though RabbitMQ confirms it": func(r *rig) {
		r.provision()
		p := r.producer()
		r.send(p, "routed")
		r.must(r.driver.deleteQueue(r.ctx, r.queue()))
		const sends = 50
		for token := range uint32(sends) {
			p.Send(token, client.Message{Value: []byte("astray")})
		}
		for range sends {
			if err := r.want(history.Rejected); !strings.Contains(err.Error(), "NO_ROUTE") {
				r.Fatal(err)
			}
		}
	},
	"a send whose confirm is lost is unknown, and is not sent again": func(r *rig) {
		r.provision()
		p := r.producer()
		r.relay.deafenLatest()
		p.Send(0, client.Message{Value: []byte("in doubt")})
		r.eventually(func() bool { return r.inspect().Messages == 1 })
		r.relay.fail()
		_ = r.want(history.Unknown)
		r.send(p, "by the other address")
		c := r.consumer()
		r.expect(c, "in doubt")
		r.expect(c, "by the other address")
		if seen, _ := r.driver.Observe(r.ctx); !slices.Contains(seen.Faults, history.NetworkFault) {
			r.Errorf("the driver observed %v", seen.Faults)
		}
	},
	"a nack is unknown where another subscription may have the message": func(r *rig) {
		r.spec.Subscriptions = []string{"workers", "idlers"}
		r.spec.Settings = map[string]string{"queue-type": classic, "x-max-length": "1", "x-overflow": "reject-publish"}
		r.provision()
		p, c := r.producer(), r.consumer()
		r.send(p, "a")
		r.expect(c, "a")
		p.Send(0, client.Message{Value: []byte("b")})
		if err := r.want(history.Unknown); !errors.Is(err, errNacked) {
			r.Fatal(err)
		}
		r.expect(c, "b")
	},
	"a receipt of a lost connection settles nothing on the next": func(r *rig) {
		r.provision()
		c := r.consumer()
		r.send(r.producer(), "a")
		first := r.expect(c, "a")
		r.relay.fail()
		if again := r.expect(c, "a"); again.Redeliveries != 1 {
			r.Errorf("it came again as %+v", again)
		}
		if err := c.(client.Settler).Ack(r.ctx, []uint64{first.Receipt}); !errors.Is(err, errTakenBack) {
			r.Errorf("the ack gives %v", err)
		}
		c.Close()
		r.expect(r.consumer(), "a")
	},
	"a nack does not take in the ack that waited before it": func(r *rig) {
		r.provision()
		p, c := r.producer(), r.consumer()
		r.send(p, "a")
		r.send(p, "b")
		a, b := r.expect(c, "a"), r.expect(c, "b")
		r.must(c.(client.Settler).Ack(r.ctx, []uint64{a.Receipt}))
		r.must(c.(client.Settler).Nack(r.ctx, []uint64{b.Receipt}))
		r.expect(c, "b")
	},
	"a stream is read on from where the connection was lost": func(r *rig) {
		r.spec.Pattern, r.spec.Subscriptions = client.PatternLog, nil
		r.provision()
		p, c := r.producer(), r.consumer()
		r.send(p, "a")
		r.expect(c, "a")
		r.relay.deafenLatest()
		r.send(p, "b")
		r.send(p, "c")
		r.relay.fail()
		if b, c := r.expect(c, "b"), r.expect(c, "c"); b.At.Offset != 1 || c.At.Offset != 2 {
			r.Errorf("they are at %v and %v", b.At, c.At)
		}
	},
	"depth is not zero while a message is on its way to a worker": func(r *rig) {
		r.provision()
		p, _ := r.producer(), r.consumer()
		r.relay.deafenLatest()
		r.send(p, "a")
		r.eventually(func() bool { q := r.inspect(); return q.Messages == 0 && q.Consumers == 1 })
		if depth, err := r.driver.Depth(r.ctx, "workers"); depth != 1 || err != nil {
			r.Errorf("the depth is %d (%v)", depth, err)
		}
	},
	"a bundle arrives only if it is committed": func(r *rig) {
		r.provision()
		bundle := func(value string, commit bool) {
			r.must(r.driver.Bundle(r.ctx, []client.Message{{Value: []byte(value + "1")}, {Value: []byte(value + "2")}}, func() bool {
				if n := r.inspect().Messages; n > 0 {
					r.Errorf("%d messages wait before the commit", n)
				}
				return commit
			}))
		}
		bundle("a", false)
		bundle("b", true)
		c := r.consumer()
		r.expect(c, "b1")
		r.expect(c, "b2")
	},
	"a stream starts after what its retention took": func(r *rig) {
		r.spec.Pattern, r.spec.Subscriptions = client.PatternLog, nil
		r.spec.Settings = map[string]string{"x-max-length-bytes": "20000", "x-stream-max-segment-size-bytes": "10000"}
		r.provision()
		start := func() history.Position {
			starts, err := r.driver.Starts(r.ctx)
			r.must(err)
			return starts[0]
		}
		p := r.producer()
		r.send(p, "a")
		r.send(p, "b")
		if got := start(); got.Offset != 0 {
			r.Errorf("a whole stream starts at %v", got)
		}
		filler := strings.Repeat("c", 5000)
		for range 20 {
			r.send(p, filler)
		}
		r.eventually(func() bool { return start().Offset > 2 })
		before := start()
		if found := r.expect(r.consumer(), filler).At; found.Offset < before.Offset || found.Offset > start().Offset {
			r.Errorf("the stream starts at %v, and its first message is at %v", before, found)
		}
	},
	"the deployment is what the node says, and not what was asked": func(r *rig) {
		r.provision()
		if r.deployment.Replicas != 1 || len(r.deployment.Warnings) > 0 || !slices.Contains(r.deployment.Settings, client.Setting{Group: "topic", Name: "queue-type", Value: quorum}) {
			r.Errorf("one node gives %+v", r.deployment)
		}
		for word, change := range map[string]func(*client.Spec){
			"--replicas 1": func(s *client.Spec) { s.Replicas = 3 },
			"x-max-length": func(s *client.Spec) { s.Settings = map[string]string{"x-max-length": "long"} },
		} {
			other := newRig(r.T, r.node)
			change(&other.spec)
			d, err := Open(r.ctx, Cluster{Addresses: []string{r.node}})
			r.must(err)
			if _, err := d.Provision(r.ctx, other.spec); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), word) {
				r.Errorf("got %v, want a refusal with %q", err, word)
			}
			r.must(d.Teardown(r.ctx))
			d.Close()
		}
	},
	"a transient queue without confirms delivers, and promises nothing": func(r *rig) {
		r.spec.Acks, r.spec.Settings = client.AcksNone, map[string]string{"durable": "false", "persistent": "false"}
		r.provision()
		for _, want := range []client.Setting{{Group: "topic", Name: "queue-type", Value: classic}, {Group: "topic", Name: "durable", Value: "false"}} {
			if !slices.Contains(r.deployment.Settings, want) || !r.deployment.Promise.NoLoss.Waived {
				r.Errorf("got %+v, want %+v and no promise", r.deployment, want)
			}
		}
		p := r.producer()
		r.relay.deafenLatest()
		r.send(p, "a")
		var got amqp.Delivery
		r.eventually(func() (found bool) {
			r.must(r.driver.admin.askOnly(r.ctx, 1, func(ch *amqp.Channel) (err error) {
				got, found, err = ch.Get(r.queue(), true)
				return err
			}))
			return found
		})
		if string(got.Body) != "a" || got.DeliveryMode != amqp.Transient {
			r.Errorf("the queue has %+v", got)
		}
		// Closing would wait for the node's answer.
		r.relay.fail()
	},
	"a wrong password is refused, and not repeated": func(r *rig) {
		_, err := Open(r.ctx, Cluster{Addresses: []string{r.node}, Access: client.Access{User: "guest", Password: "hunter2"}})
		if !errors.Is(err, client.ErrLogin) || strings.Contains(err.Error(), "hunter2") {
			r.Errorf("got %v", err)
		}
	},
}
