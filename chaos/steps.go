package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// The steps are entries of a schedule that arrange its faults, so that a race
// which takes several of them is run the same way every time.
const (
	// HealStep ends the earlier faults that have no duration, and the same Node and Peer.
	HealStep Action = "heal"
	// WaitStep holds back what follows until a Condition is met. With a duration it
	// goes on after that regardless, for what only a faulty system would do.
	WaitStep Action = "wait"
	// MoveController pauses one controller after another, until one is elected that holds no replica
	// of the first partition. The replicas can then be cut off from each other and still hear of elections.
	MoveController Action = "move-controller"
)

// Steps lists the steps, which are not among the Actions.
func Steps() []Action { return []Action{HealStep, WaitStep, MoveController} }

func (a Action) isStep() bool { return slices.Contains(Steps(), a) }

// Condition is what a WaitStep waits for.
type Condition string

// The conditions.
const (
	// Acks is that some more messages have been acknowledged.
	Acks Condition = "acks"
	// InSync is that the step's nodes are in the first partition's in-sync set.
	InSync Condition = "in-sync"
	// Outputs is that an application has answered a new input from each of its partitions.
	Outputs Condition = "outputs"
)

// AckWatcher is a Workload that can wait for Acks.
type AckWatcher interface {
	AwaitAcks(context.Context) error
}

// OutputWatcher is a Workload that can wait for Outputs.
type OutputWatcher interface {
	AwaitOutputs(context.Context) error
}

// SyncWatcher is Roles that can wait until the healthy nodes agree on InSync.
type SyncWatcher interface {
	AwaitInSync(ctx context.Context, nodes []string, healthy func() []string) error
}

const (
	// waitTimeout is for a condition that any system must meet.
	waitTimeout = time.Minute
	// maxControllerMoves makes bad luck rarer than one in a million, if half of the candidates will do.
	maxControllerMoves = 20
)

func (f Fault) validateStep(nodes []string) error {
	rest := f
	rest.At, rest.Do = 0, ""
	takes := "node and peer"
	switch f.Do {
	case HealStep:
		rest.Node, rest.Peer = "", ""
	case WaitStep:
		rest.Node, rest.Until, rest.For, takes = "", "", 0, "until, node and for"
	default:
		takes = "nothing"
	}
	switch {
	case rest != Fault{}:
		return fmt.Errorf("besides its time, %s takes %s", f.Do, takes)
	case f.At < 0 || f.For < 0:
		return errors.New("a step's times cannot be negative")
	case f.Do == MoveController && len(nodes) < 3:
		return fmt.Errorf("%s needs at least 3 nodes, and the cluster has %d", f.Do, len(nodes))
	case f.Do == HealStep && f.Node == "":
		return errors.New("heal needs the node of the fault to end")
	case f.Do == WaitStep && f.Until != Acks && f.Until != InSync && f.Until != Outputs:
		return fmt.Errorf("wait needs an until of %s, %s or %s", Acks, InSync, Outputs)
	case f.Do == WaitStep && (f.Until == InSync) != (f.Node != ""):
		return fmt.Errorf("wait takes a node if it is until %s, and only then", InSync)
	case f.Node == "":
		return nil
	}
	return f.validateNodes(nodes)
}

// heals reports whether this step ends an earlier fault, unless another has.
func (f Fault) heals(earlier Fault) bool {
	return f.Do == HealStep && earlier.Lasts() && earlier.withDefaults().Node == f.Node && earlier.Peer == f.Peer
}

func ableToStep(f Fault, c Cluster, o Options) (ok bool) {
	switch {
	case f.Do == MoveController:
		_, ok = c.(Pauser)
	case f.Until == Acks:
		_, ok = o.Workload.(AckWatcher)
	case f.Until == Outputs:
		_, ok = o.Workload.(OutputWatcher)
	case f.Until == InSync:
		_, ok = o.Roles.(SyncWatcher)
	default:
		ok = true
	}
	return ok
}

func (r *Runner) step(ctx context.Context, i int, random *rand.Rand) (err error) {
	f := r.schedule[i]
	switch f.Do {
	case HealStep:
		r.healEarlier(i)
	case WaitStep:
		waiting, cancel := r.whileOn(ctx, cmp.Or(f.For, waitTimeout))
		defer cancel()
		if err = r.await(waiting, f, random); f.For > 0 && waiting.Err() != nil {
			return nil
		} else if err != nil {
			err = fmt.Errorf("waiting until %s: %w", f.Until, err)
		}
	default:
		moving, cancel := r.whileOn(ctx, stepTimeout)
		defer cancel()
		err = r.moveController(moving, &r.records[i])
	}
	return err
}

// healEarlier heals together, since no node may be able to start without the others.
func (r *Runner) healEarlier(i int) {
	var ended []inForce
	for j, fault := range r.inForce {
		if r.schedule[i].heals(r.schedule[j]) {
			close(fault.lift)
			ended = append(ended, fault)
			delete(r.inForce, j)
		}
	}
	for _, fault := range ended {
		<-fault.healed
	}
}

// inForce is a fault without a duration.
type inForce struct{ lift, healed chan struct{} }

func (r *Runner) await(ctx context.Context, f Fault, random *rand.Rand) error {
	if f.Until == Acks {
		return r.options.Workload.(AckWatcher).AwaitAcks(ctx)
	}
	if f.Until == Outputs {
		return r.options.Workload.(OutputWatcher).AwaitOutputs(ctx)
	}
	nodes, err := r.choose(ctx, f.Node, nil, random)
	if err != nil {
		return err
	}
	return r.options.Roles.(SyncWatcher).AwaitInSync(ctx, nodes, r.healthy)
}

func (r *Runner) moveController(ctx context.Context, record *Record) error {
	replicas, err := r.findReplicas(ctx)
	if err != nil {
		return err
	} else if len(without(r.cluster.Nodes(), replicas)) == 0 {
		return errors.New("every node holds a replica; launch more nodes than there are replicas")
	}
	controller, err := r.options.Roles.Find(ctx, Controller, r.healthy)
	for moves := 0; err == nil && slices.Contains(replicas, controller[0]); moves++ {
		if moves == maxControllerMoves {
			return fmt.Errorf("%d elections in a row went to nodes with a replica", moves)
		}
		record.Began = cmp.Or(record.Began, time.Now())
		record.Nodes = append(without(record.Nodes, controller), controller[0])
		controller, err = r.depose(ctx, controller[0])
		record.Lifted, record.Healed = time.Now(), time.Now()
	}
	if err != nil || record.Began.IsZero() {
		return err
	}
	record.Bite = Bite{Confirmed: true, Evidence: "node " + controller[0] + " became the controller"}
	r.notify(record)
	// A pause may have cost a node its place in the in-sync sets.
	return r.options.Roles.Settle(ctx)
}

func (r *Runner) depose(ctx context.Context, controller string) (successor []string, err error) {
	thaw, err := r.freeze(ctx, controller)
	if err == nil {
		successor, err = r.options.Roles.Find(ctx, Controller, r.healthy)
	}
	thawing, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	_, thawErr := thaw(thawing)
	return successor, errors.Join(err, thawErr)
}
