package semantics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ordeal is a fault that messages may survive. It is tried on the system's
// defaults, and if those will not do, at the durability that is meant for it.
type ordeal struct {
	cause      history.Cause
	durability client.Durability
	faults     []chaos.Action
	strike     func(*rig, *Instance) error
}

var (
	restart  = ordeal{history.NodeStop, client.DurabilityDisk, []chaos.Action{chaos.Kill}, restartAll}
	powerCut = ordeal{history.PowerCut, client.DurabilityDisk, []chaos.Action{chaos.PowerCut}, cutAllPower}
	failover = ordeal{history.Failover, client.DurabilityReplicated, []chaos.Action{chaos.Kill, chaos.Pause}, killLeader}

	errAlone = errors.New("there is no other replica")
)

func (l *lab) launch(durability client.Durability, faults ...chaos.Action) (*Instance, error) {
	instance, err := l.target.Launch(l.ctx, durability, faults)
	if err == nil {
		l.later(instance.Close)
	} else if errors.Is(err, errors.ErrUnsupported) {
		l.log("The launch was refused: %v.", err)
	}
	return instance, err
}

func (o ordeal) run(l *lab) (answer, error) {
	verdict := answer{support: result.NotOffered}
	for _, durability := range []client.Durability{"", o.durability} {
		settings := "the default settings"
		if durability != "" {
			settings = "durability: " + string(durability)
		}
		promised, lost, acked, err := o.try(l, durability, settings)
		l.clear()
		switch {
		case errors.Is(err, errAlone):
			return answer{result.NotOffered, "one copy"}, nil
		case errors.Is(err, errors.ErrUnsupported):
		case err != nil:
			return answer{}, err
		case promised && lost > 0:
			return answer{}, broken("%d of %d acknowledged messages were lost, which the settings do not allow", lost, acked)
		case promised && durability == "":
			return answer{result.Native, "by default"}, nil
		case promised:
			return answer{result.Native, "with " + settings}, nil
		case lost > 0:
			verdict.note = "messages were lost"
		default:
			verdict.note = "none lost, but not promised"
		}
	}
	return verdict, nil
}

func (o ordeal) try(l *lab, durability client.Durability, settings string) (promised bool, lost, acked int, err error) {
	instance, err := l.launch(durability, o.faults...)
	if err != nil {
		return false, 0, 0, err
	}
	r, err := l.firstOffered(instance.Open, settings, func(s *client.Spec) { s.Durability = durability })
	if err != nil {
		return false, 0, 0, err
	}
	// Nobody should wait for a dead cluster to delete a destination.
	l.later(instance.Close)
	promise := r.deployment.Promise
	promised = !promise.NoLoss.Waived && !slices.Contains(promise.NoLoss.Unless, o.cause)
	r.log("Its promise: %s", strings.Join(promise.Text, " "))
	// RabbitMQ forgets the replicas of a queue that was declared a moment before every node was killed.
	r.within(quiet, func() bool { return false })
	r.log("Left it alone for %v, so that what is tried is the messages and not a destination's first moments.", quiet)
	if _, err := r.store(100); err != nil {
		return false, 0, 0, err
	}
	if err := o.strike(r, instance); err != nil {
		return false, 0, 0, err
	}
	owed := r.ended(history.OK)
	c, err := r.recovered()
	switch {
	case err != nil && (promised || r.ctx.Err() != nil):
		return false, 0, 0, err
	case err != nil:
		r.log("Afterwards nothing could be read: %v.", err)
		return false, len(owed), len(owed), nil
	}
	// A queue may deliver older messages after a newer one.
	r.within(ackWait+quiet, func() bool { return len(without(owed, c.ids())) == 0 })
	lost = len(without(owed, c.ids()))
	r.log("Afterwards a consumer got a new message, and lacked %d of the %d that had been acknowledged.", lost, len(owed))
	return promised, lost, len(owed), nil
}

// recovered returns a consumer that has read up to a message sent after the fault.
func (r *rig) recovered() (c *reader, err error) {
	r.within(patience, func() bool {
		if c, err = r.reader(always(acknowledge)); err != nil {
			time.Sleep(markerEvery)
		}
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	// The old producer may be waiting out sends of its own, or hold state that the system lost.
	if r.producer, err = r.driver.Producer(r.ctx, r.complete); err != nil {
		return nil, err
	}
	r.later(r.producer.Close)
	return c, r.catchUp(c)
}

// together does something to all the nodes at once.
func together(ctx context.Context, nodes []string, do func(context.Context, string) error) error {
	errs := make([]error, len(nodes))
	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(func() { errs[i] = do(ctx, node) })
	}
	running.Wait()
	return errors.Join(errs...)
}

func restartAll(r *rig, instance *Instance) error {
	c := instance.Cluster
	if err := together(r.ctx, c.Nodes(), c.Kill); err != nil {
		return err
	}
	r.log("Killed every node, of %d, and started them again.", len(c.Nodes()))
	return together(r.ctx, c.Nodes(), c.Start)
}

func cutAllPower(r *rig, instance *Instance) error {
	c := instance.Cluster
	damager, can := c.(chaos.Damager)
	if !can {
		return fmt.Errorf("%w: its power cannot be cut", ErrUntestable)
	}
	if err := together(r.ctx, c.Nodes(), c.Kill); err != nil {
		return err
	}
	for _, node := range c.Nodes() {
		bite, err := damager.Damage(r.ctx, node, chaos.Damage{Action: chaos.PowerCut})
		if err != nil {
			return err
		}
		r.log("Cut the power of node %s: %s.", node, bite.Evidence)
	}
	return together(r.ctx, c.Nodes(), c.Start)
}

// lagMessages of the largest size are more than the sockets to a paused follower hold.
const lagMessages = 4000

func killLeader(r *rig, instance *Instance) error {
	c := instance.Cluster
	pauser, can := c.(chaos.Pauser)
	if !can {
		return fmt.Errorf("%w: its nodes cannot be paused", ErrUntestable)
	}
	if r.deployment.Replicas < 2 {
		r.log("Its messages have one replica.")
		return errAlone
	}
	roles := instance.Roles(r.spec.Destinations[0], r.subscription(0).Name)
	if err := roles.Settle(r.ctx); err != nil {
		return err
	}
	leader, err := roles.Find(r.ctx, chaos.Leader, c.Nodes)
	if err != nil {
		return err
	}
	followers, err := roles.Find(r.ctx, chaos.Followers, c.Nodes)
	if err != nil {
		return err
	}
	if err := together(r.ctx, followers, pauser.Pause); err != nil {
		return err
	}
	before := len(r.ended(history.OK))
	r.post(r.producer, r.messages(lagMessages, largestSize))
	r.within(time.Second, r.idle)
	r.log("Paused the followers, and sent %d more, of which %d were acknowledged. Then killed the leader, for good, and let the followers go on.", lagMessages, len(r.ended(history.OK))-before)
	return errors.Join(together(r.ctx, leader, c.Kill), together(r.ctx, followers, pauser.Resume))
}
