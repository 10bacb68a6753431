package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/chaos"
)

// nodeNames are the broker ids of a launched target.
func (t Target) nodeNames() (names []string) {
	for i := range t.Nodes {
		names = append(names, strconv.Itoa(i+1+t.idShift))
	}
	return names
}

// checkFaults refuses the faults that this target and workload cannot take, and
// says which one to blame. What the machine cannot give is the testbed's to say.
func checkFaults(s *Scenario) (blame int, err error) {
	for i, f := range s.Faults {
		if err := checkReach(s, f); err != nil {
			return i, err
		}
	}
	if i, err := chaos.ValidateSchedule(s.Faults, s.Target.nodeNames()); err != nil {
		return i, err
	}
	for i, f := range s.Faults {
		if err := cmp.Or(checkInstances(s, f), checkRoles(s, f), checkClients(s, f)); err != nil {
			return i, err
		}
	}
	return 0, nil
}

func checkReach(s *Scenario, f chaos.Fault) error {
	const fix = "a URL allows only faults on the clients; pass --target with a system or a target file"
	switch {
	case s.Target.URL == "":
	case !f.Do.Layer().OfWorkload():
		return fmt.Errorf("%s needs a broker that brokerlab launches, and %s", f.Do, fix)
	case f.Settled:
		return errors.New("settled needs a broker that brokerlab launches; leave the key out")
	}
	return nil
}

func checkRoles(s *Scenario, f chaos.Fault) error {
	w := s.Workload
	selects := func(s ...chaos.Selector) bool { return slices.Contains(s, f.Node) || slices.Contains(s, f.Peer) }
	switch {
	case w.Replicas == 1 && selects(chaos.Follower, chaos.Followers):
		return errors.New("a partition with one replica has no follower; raise workload.replicas")
	case w.Replicas == 1 && f.Evict:
		return errors.New("a partition with one replica cannot evict it; raise workload.replicas")
	case !w.HasGroups() && !s.HasApplication() && selects(chaos.Coordinator):
		return errors.New("there is no coordinator without a group; set workload.assignment to group")
	}
	return nil
}

func checkClients(s *Scenario, f chaos.Fault) error {
	w, count := s.Workload, max(1, f.Count)
	switch {
	case f.Do.Layer() != chaos.ClientLayer:
		return nil
	case f.Do == chaos.CrashProducer && count > w.Topics*w.Producers:
		return fmt.Errorf("%s takes %d producers, and the workload has %d; raise workload.producers", f.Do, count, w.Topics*w.Producers)
	case f.Do == chaos.CrashProducer:
		return nil
	case w.OnQueues(), w.Pattern == PubSub && f.Do == chaos.SlowConsumer:
	case w.Pattern == PubSub || !s.Target.isKafka():
		return fmt.Errorf("%s needs workers that share the messages; pass --pattern queue", f.Do)
	case !w.HasGroups():
		return fmt.Errorf("%s needs a group; set workload.assignment to group", f.Do)
	}
	// This counts the fault itself, if it adds or removes.
	consumers := w.Consumers
	for _, other := range s.Faults {
		if inForce := other.At <= f.At && (other.For == 0 || f.At < other.At+other.For); inForce && other.Do == chaos.AddConsumer {
			consumers += max(1, other.Count)
		} else if inForce && other.Do == chaos.RemoveConsumer {
			consumers -= max(1, other.Count)
		}
	}
	switch {
	case f.Do == chaos.RemoveConsumer && consumers < 1:
		return fmt.Errorf("%s would leave no consumer; raise workload.consumers", f.Do)
	case f.Do == chaos.AddConsumer && consumers > maxConsumers:
		return fmt.Errorf("%s would make %d consumers, above the limit of %d", f.Do, consumers, maxConsumers)
	case f.Do == chaos.CrashConsumer && count > consumers:
		return fmt.Errorf("%s takes %d consumers, and there are %d by then; raise workload.consumers", f.Do, count, consumers)
	}
	return nil
}
