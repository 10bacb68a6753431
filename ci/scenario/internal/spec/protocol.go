package spec

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Protocol is what the target speaks.
func (t Target) Protocol() target.Protocol {
	return target.Ref{System: t.System, URL: t.URL, File: t.File}.Protocol()
}

// isKafka is for keys that no other protocol has.
func (t *Target) isKafka() bool { return t.Protocol() == target.Kafka }

// isSharded holds where a log needs partitions to use all the nodes.
func (t Target) isSharded() bool {
	scheme, _, _ := strings.Cut(t.URL, "://")
	return t.System == "redis-cluster" || strings.HasSuffix(scheme, "+cluster")
}

// leastNodes is the default for the systems that exist to fail over: the fewest with which they can.
var leastNodes = map[string]string{"redis-sentinel": "3", "redis-cluster": "2"}

// kafkaClientKeys tune Kafka's client, and mean nothing to another.
var kafkaClientKeys = []string{"workload.compression", "workload.linger", "workload.batch_size", "workload.fetch_size"}

// fitProtocol gives the target its own defaults. Most built-in scenarios are written
// for Kafka, so what they say about its layout and its client gives way to those.
func (d *draft) fitProtocol(s *Scenario) error {
	if nodes, replicates := leastNodes[s.Target.System]; replicates {
		d.setDefault("target.nodes", nodes)
	}
	if level, given := yamlfile.Match(d.last("workload.durability").text, durabilities); given {
		d.dropBuiltin("workload.replicas")
		if level == Replicated && s.Target.System != "" {
			d.setDefault("target.nodes", "3")
		}
	}
	protocol := s.Target.Protocol()
	isForeign := d.writtenFor() != protocol
	if isForeign {
		d.dropBuiltin(outcomeKeyNames...)
	}
	if protocol == target.Kafka {
		return nil
	}
	d.setDefault("workload.pattern", protocol.NaturalPattern())
	d.setDefault("workload.assignment", Fixed)
	pattern, _ := yamlfile.Match(d.last("workload.pattern").text, []string{Log, Pipeline})
	if pattern == Pipeline {
		d.setDefault("workload.assignment", Queue)
	}
	if pattern != Log || !s.Target.isSharded() {
		d.setDefault("workload.partitions", "1")
		d.dropBuiltin("workload.partitions", "workload.partitioner")
	}
	if isForeign {
		d.dropBuiltin(slices.Concat(kafkaClientKeys, []string{"workload.replicas", "workload.assignor", "workload.session_timeout", "workload.commit_interval"})...)
	}
	return nil
}

// writtenFor is the protocol of the system that a built-in scenario names.
func (d *draft) writtenFor() target.Protocol {
	for _, e := range d.entries {
		if e.layer == fileLayer && slices.Contains(targetKeys, e.key) {
			return target.Ref{System: e.text}.Protocol()
		}
	}
	return target.Kafka
}

func (d *draft) setDefault(key, text string) {
	for i, e := range d.entries {
		if e.key == key && e.layer == defaultLayer {
			d.entries[i].text = text
		}
	}
}

func (d *draft) dropBuiltin(keys ...string) {
	if d.scenarioDir == "" {
		d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return e.layer == fileLayer && slices.Contains(keys, e.key) })
	}
}

// checkProtocol refuses what only Kafka can do. The rest is for the driver to refuse.
func (d *draft) checkProtocol(s *Scenario) error {
	w, protocol := &s.Workload, s.Target.Protocol()
	if protocol == target.Kafka {
		return nil
	}
	// A copy of a built-in spells out the defaults, which ask for nothing.
	var usual Scenario
	defaults, keys := keysOf(&usual), keysOf(&Scenario{Workload: *w})
	for i, k := range defaults {
		if slices.Contains(kafkaClientKeys, k.name) && k.read(k.fallback) == nil && k.write() != keys[i].write() {
			return d.last(k.name).errorf("is a setting of Kafka's client, and %s has no such thing; leave the key out", protocol)
		}
	}
	w.Linger = 0
	switch {
	case w.isTransactional():
		return d.last("workload.delivery", "workload.guard").errorf("exactly-once needs Kafka's transactions, which %s does not have; use at-least-once, in a pipeline with the guard idempotent", protocol)
	case w.HasGroups():
		return d.last("workload.assignment").errorf("%s has no consumer groups that divide partitions; leave the key out, or pass --pattern queue", protocol)
	}
	return nil
}
