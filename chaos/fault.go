package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Selector chooses nodes, at the moment when its fault fires. Besides the
// constants, the name of a node selects that node.
type Selector string

// The selectors. Leader and the followers are those of the workload's first partition.
const (
	Leader     Selector = "leader"
	Follower   Selector = "follower"
	Followers  Selector = "followers"
	Controller Selector = "controller"
	// Coordinator is that of the workload's first consumer group.
	Coordinator Selector = "coordinator"
	Random      Selector = "random"
	All         Selector = "all"
	// Previous is the nodes of the latest earlier fault that had any.
	Previous Selector = "previous"
	// First, Second and Third are the leader and the followers in their order of
	// succession, as they were when the schedule first named one. They then stay the same nodes.
	First  Selector = "first"
	Second Selector = "second"
	Third  Selector = "third"
)

var selectors = []Selector{Leader, Follower, Followers, Controller, Coordinator, Random, All, Previous, First, Second, Third}

var succession = []Selector{First, Second, Third}

// Selectors lists the selectors that are not the name of a node.
func Selectors() []Selector { return slices.Clone(selectors) }

// Fault is one entry of a schedule. Its comments give the keys of a scenario file where they differ.
type Fault struct {
	// At counts from the start of the schedule.
	At time.Duration
	Do Action
	// For is how long after it took effect it is healed. Zero means at once for a
	// restart, a crash or a reset, never for adding or removing a consumer, and
	// otherwise at a HealStep or when the schedule is ended.
	For time.Duration
	// Settled holds the fault back until every earlier one that has a duration is
	// healed and the replicas are in sync. Later faults keep their distance from it.
	Settled bool
	// Evict has the fault take effect only when the first partition has a leader
	// and an in-sync set without its nodes, however long the system takes over that.
	Evict bool

	// Node defaults to All for a rolling restart and for the protocol's faults, and otherwise to Leader.
	Node Selector
	// Peer is the other end of the links: a selector, or Clients. It defaults to every other node and the clients.
	Peer Selector
	// OneWay spares the traffic from the peer.
	OneWay        bool
	Delay, Jitter time.Duration
	// BytesPerSecond is "bandwidth".
	BytesPerSecond int64
	// Request defaults to "Produce".
	Request string
	// Count defaults to 1, and for a failing disk to every operation.
	Count int
	// Until is for a WaitStep.
	Until Condition
}

func (f Fault) withDefaults() Fault {
	t := f.Do.traits()
	switch {
	case f.Do.isStep():
	case t.layer == ProtocolLayer:
		f.Node, f.Request = cmp.Or(f.Node, All), cmp.Or(f.Request, "Produce")
	case f.Do == RollingRestart:
		f.Node = cmp.Or(f.Node, All)
	case !t.layer.OfWorkload():
		f.Node = cmp.Or(f.Node, Leader)
	}
	if t.takes&countKey != 0 && t.layer != DiskLayer {
		f.Count = max(f.Count, 1)
	}
	return f
}

// Lasts reports whether the fault stays until a HealStep, or until its schedule is ended.
func (f Fault) Lasts() bool {
	return f.For == 0 && !f.Do.isStep() && !slices.Contains([]Action{Restart, RollingRestart, Reset, CrashProducer, CrashConsumer, AddConsumer, RemoveConsumer, KillInstance, StopInstance}, f.Do)
}

// Validate finds what is wrong with a fault for a cluster with these nodes.
func (f Fault) Validate(nodes []string) error {
	t := f.Do.traits()
	switch {
	case f.Do.isStep():
		return f.validateStep(nodes)
	case t.layer == "":
		return fmt.Errorf("there is no fault %q", f.Do)
	case f.At < 0 || f.For < 0 || f.Delay < 0 || f.Jitter < 0 || f.BytesPerSecond < 0 || f.Count < 0:
		return errors.New("a fault's times, bandwidth and count cannot be negative")
	case t.layer.OfWorkload() && f.Node != "":
		return fmt.Errorf("%s takes no node", f.Do)
	case f.Until != "":
		return fmt.Errorf("%s takes no until; follow it with a %s", f.Do, WaitStep)
	case f.Evict && !f.Do.disables():
		return fmt.Errorf("%s takes no evict, since it leaves its nodes in service", f.Do)
	case f.Evict && (f.Node == All || len(nodes) < 2):
		return errors.New("evict needs a node that the fault spares, to lead")
	case f.Jitter > f.Delay && f.Delay > 0:
		return fmt.Errorf("a jitter of %v is more than the delay of %v", f.Jitter, f.Delay)
	}
	if err := f.validateKeys(t); err != nil || t.layer.OfWorkload() {
		return err
	}
	return f.withDefaults().validateNodes(nodes)
}

func (f Fault) validateKeys(t traits) error {
	for _, k := range []struct {
		key   keys
		name  string
		given bool
	}{
		{peerKey, "peer", f.Peer != ""},
		{oneWayKey, "one_way", f.OneWay},
		{delayKey, "delay", f.Delay != 0},
		{jitterKey, "jitter", f.Jitter != 0},
		{bandwidthKey, "bandwidth", f.BytesPerSecond != 0},
		{requestKey, "request", f.Request != ""},
		{countKey, "count", f.Count != 0},
	} {
		if k.given && t.takes&k.key == 0 {
			return fmt.Errorf("%s takes no %s", f.Do, k.name)
		}
		if !k.given && t.needs&k.key != 0 {
			return fmt.Errorf("%s needs a %s", f.Do, k.name)
		}
	}
	return nil
}

func (f Fault) validateNodes(nodes []string) error {
	chosen := []Selector{f.Node}
	betweenNodes := f.Do == Isolate || f.Do == Split
	if f.Peer != "" && f.Peer != Clients {
		chosen, betweenNodes = append(chosen, f.Peer), true
	}
	for _, s := range chosen {
		if !slices.Contains(selectors, s) && !slices.Contains(nodes, string(s)) {
			return fmt.Errorf("%q is neither a role (%s) nor a node (%s)", s, join(selectors), join(nodes))
		}
		if slices.Index(succession, s) >= len(nodes) {
			return fmt.Errorf("a cluster of %d has no %s replica", len(nodes), s)
		}
		betweenNodes = betweenNodes || s == Follower || s == Followers
	}
	switch {
	case f.Do == Split && len(nodes) < 3:
		return fmt.Errorf("split needs at least 3 nodes, and the cluster has %d", len(nodes))
	case f.Do == Split && (f.Node == All || f.Node == Followers):
		return fmt.Errorf("split takes a node of the minority, which cannot be %q", f.Node)
	case betweenNodes && len(nodes) < 2:
		return fmt.Errorf("this %s needs at least 2 nodes, and the cluster has %d", f.Do, len(nodes))
	case f.Peer == f.Node && !slices.Contains([]Selector{All, Random, Follower, Followers}, f.Node):
		return fmt.Errorf("node and peer are both %q, and a node has no link to itself", f.Node)
	}
	return nil
}

func join[S ~string](words []S) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

func (s Selector) isRole() bool {
	return slices.Contains([]Selector{Leader, Follower, Followers, Controller, Coordinator, First, Second, Third}, s)
}
