package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// supported says why a fault cannot be had with this cluster and these options, or returns nil.
func supported(f Fault, c Cluster, o Options) error {
	if err := f.Validate(c.Nodes()); err != nil {
		return err
	}
	f = f.withDefaults()
	if o.Roles == nil && (f.Node.isRole() || f.Peer.isRole() || f.Settled || f.Evict || f.Do == RollingRestart || f.Do == MoveController) {
		return fmt.Errorf("%w: this %s needs to know the nodes' roles", errors.ErrUnsupported, f.Do)
	}
	if !able(f, c, o) {
		return fmt.Errorf("%w: this cluster cannot %s", errors.ErrUnsupported, f.Do)
	}
	return nil
}

func able(f Fault, c Cluster, o Options) (ok bool) {
	switch a := f.Do; {
	case a.isStep():
		ok = ableToStep(f, c, o)
	case a == Kill:
		ok = true
	case a == Pause:
		_, ok = c.(Pauser)
	case a == Wipe:
		_, ok = c.(Wiper)
	case a.Layer() == ProcessLayer:
		_, ok = c.(Stopper)
	case a.Layer() == NetworkLayer:
		_, ok = c.(Network)
	case a.Layer() == ProtocolLayer:
		_, ok = c.(Interceptor)
	case a.Layer().OfWorkload():
		ok = o.Workload != nil
	case a.damages():
		_, ok = c.(Damager)
	default:
		_, ok = c.(DiskFailer)
	}
	return ok
}

func (a Action) damages() bool {
	return a == PowerCut || a == TornWrite || a == FlipBit || a == TruncateFile
}

// inject may return a Heal beside an error, for the part that it did.
func (r *Runner) inject(ctx context.Context, f Fault, nodes, peers []string, random *rand.Rand) (Heal, error) {
	switch {
	case f.Do == RollingRestart:
		return func(ctx context.Context) (Bite, error) { return r.roll(ctx, f, nodes) }, nil
	case f.Do == Pause:
		return onEach(nodes, func(node string) (Heal, error) { return r.freeze(ctx, node) })
	case f.Do.Layer() == ProcessLayer || f.Do.damages():
		damage := Damage{Action: f.Do, Seed: random.Uint64()}
		return onEach(nodes, func(node string) (Heal, error) { return r.takeDown(ctx, node, damage) })
	case f.Do.Layer() == NetworkLayer:
		return r.impair(ctx, f, nodes, peers)
	case f.Do.Layer() == ProtocolLayer:
		return r.cluster.(Interceptor).Intercept(ctx, Interception{Action: f.Do, Nodes: nodes, Request: f.Request, Count: f.Count})
	case f.Do.Layer().OfWorkload():
		return r.options.Workload.Disturb(ctx, Disturbance{Action: f.Do, Count: f.Count, Delay: f.Delay, For: f.For})
	default:
		return onEach(nodes, func(node string) (Heal, error) {
			return r.cluster.(DiskFailer).FailDisk(ctx, node, DiskFailure{Action: f.Do, Delay: f.Delay, Count: f.Count})
		})
	}
}

func (r *Runner) takeDown(ctx context.Context, node string, d Damage) (Heal, error) {
	bite := Bite{Confirmed: r.holds.take(node, down), Evidence: "its process ended"}
	if !bite.Confirmed {
		bite.Evidence = "it was down already"
	}
	var err error
	if d.Action == Stop || d.Action == Restart {
		err = r.cluster.(Stopper).Stop(ctx, node)
	} else {
		err = r.cluster.Kill(ctx, node)
	}
	switch {
	case err != nil:
	case d.Action == Wipe:
		bite, err = Bite{Confirmed: true, Evidence: "its disk was emptied"}, r.cluster.(Wiper).Wipe(ctx, node)
	case d.Action.damages():
		bite, err = r.cluster.(Damager).Damage(ctx, node, d)
	}
	return func(ctx context.Context) (Bite, error) {
		if !r.holds.release(node, down) {
			return bite, nil
		}
		return bite, r.cluster.Start(ctx, node)
	}, err
}

func (r *Runner) freeze(ctx context.Context, node string) (Heal, error) {
	pauser := r.cluster.(Pauser)
	bite := Bite{Evidence: "it was not running"}
	var err error
	if r.holds.take(node, frozen) {
		bite, err = Bite{Confirmed: true, Evidence: "its process was frozen"}, pauser.Pause(ctx, node)
	}
	return func(ctx context.Context) (Bite, error) {
		if !r.holds.release(node, frozen) {
			return bite, nil
		}
		return bite, pauser.Resume(ctx, node)
	}, err
}

func (r *Runner) impair(ctx context.Context, f Fault, nodes, peers []string) (Heal, error) {
	heal, err := r.cluster.(Network).Impair(ctx, f.impairment(nodes, peers, r.cluster.Nodes()))
	if err != nil || f.Do != Isolate && f.Do != Split {
		return heal, err
	}
	for _, node := range nodes {
		r.holds.take(node, cutOff)
	}
	return func(ctx context.Context) (Bite, error) {
		for _, node := range nodes {
			r.holds.release(node, cutOff)
		}
		return heal(ctx)
	}, nil
}

// roll keeps each node down for the fault's duration.
func (r *Runner) roll(ctx context.Context, f Fault, nodes []string) (Bite, error) {
	bite := Bite{Confirmed: true, Evidence: "each node stopped, started and caught up in turn"}
	for i, node := range nodes {
		if r.ended(ctx) {
			return Bite{Evidence: fmt.Sprintf("the schedule ended after %d of %d nodes", i, len(nodes))}, nil
		}
		heal, err := r.takeDown(ctx, node, Damage{Action: Stop})
		r.sleep(ctx, f.For)
		one, startErr := heal(ctx)
		if err = errors.Join(err, startErr); err == nil {
			err = r.options.Roles.Settle(ctx)
		}
		if err != nil {
			return Bite{}, fmt.Errorf("node %s: %w", node, err)
		}
		if !one.Confirmed {
			bite = Bite{Evidence: "node " + node + ": " + one.Evidence}
		}
	}
	return bite, nil
}

// onEach strikes the nodes together, as one power cut would, and heals them
// together, since none may be able to start without the others.
func onEach(nodes []string, strike func(node string) (Heal, error)) (Heal, error) {
	heals := make([]Heal, len(nodes))
	err := together(len(nodes), func(i int) (err error) {
		heals[i], err = strike(nodes[i])
		return err
	})
	return func(ctx context.Context) (Bite, error) {
		bites := make([]Bite, len(nodes))
		err := together(len(nodes), func(i int) (err error) {
			if heals[i] != nil {
				bites[i], err = heals[i](ctx)
			}
			return err
		})
		return sumBites(nodes, bites), err
	}, err
}

func together(n int, do func(i int) error) error {
	errs := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { errs[i] = do(i) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// sumBites is confirmed if the fault bit on any node.
func sumBites(nodes []string, bites []Bite) Bite {
	if len(slices.Compact(slices.Clone(bites))) == 1 {
		return bites[0]
	}
	var sum Bite
	var phrases []string
	for i, b := range bites {
		sum.Confirmed = sum.Confirmed || b.Confirmed
		phrases = append(phrases, "node "+nodes[i]+": "+b.Evidence)
	}
	sum.Evidence = strings.Join(phrases, "; ")
	return sum
}
