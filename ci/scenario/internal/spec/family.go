package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Family is a protocol, and so the systems that one driver serves.
type Family string

// The families.
const (
	Kafka    Family = "Kafka"
	RabbitMQ Family = "RabbitMQ"
	Redis    Family = "Redis"
	NATS     Family = "NATS"
	HTTP     Family = "http"
)

// families goes by how a system's name or a URL starts.
var families = map[string]Family{"rabbitmq": RabbitMQ, "amqp": RabbitMQ, "redis": Redis, "nats": NATS, "tls": NATS, "http": HTTP}

// Family is Kafka for the reference broker and for a target file.
func (t Target) Family() Family {
	for prefix, family := range families {
		if strings.HasPrefix(cmp.Or(t.System, t.URL), prefix) {
			return family
		}
	}
	return Kafka
}

// isKafka is for keys that no other family has.
func (t *Target) isKafka() bool { return t.Family() == Kafka }

// Spreads reports whether the system needs partitions to use its nodes.
func (t Target) Spreads() bool {
	scheme, _, _ := strings.Cut(t.URL, "://")
	return t.isKafka() || t.System == "redis-cluster" || strings.HasSuffix(scheme, "+cluster")
}

// kafkaClientKeys tune Kafka's client, and mean nothing to another.
var kafkaClientKeys = []string{"workload.compression", "workload.linger", "workload.batch_size", "workload.fetch_size"}

// fitFamily gives the target its own defaults. The built-in scenarios are written
// for Kafka, so what they say about its layout and its client gives way to those.
func (d *draft) fitFamily(s *Scenario) error {
	if level, given := yamlfile.Match(d.last("workload.durability").text, durabilities); given {
		d.dropBuiltin("workload.replicas")
		if level == Replicated && s.Target.System != "" {
			d.setDefault("target.nodes", "3")
		}
	}
	family := s.Target.Family()
	if family == Kafka {
		return nil
	}
	if family == RabbitMQ || family == HTTP {
		d.setDefault("workload.pattern", Queue)
	}
	d.setDefault("workload.assignment", Fixed)
	if _, pipeline := yamlfile.Match(d.last("workload.pattern").text, []string{Pipeline}); pipeline {
		d.setDefault("workload.assignment", Queue)
	}
	if !s.Target.Spreads() {
		d.setDefault("workload.partitions", "1")
		d.dropBuiltin("workload.partitions", "workload.partitioner")
	}
	d.dropBuiltin(slices.Concat(kafkaClientKeys, outcomeKeyNames, []string{"workload.replicas", "workload.assignor", "workload.session_timeout", "workload.commit_interval"})...)
	return nil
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

// checkFamily refuses what only Kafka can do. The rest is for the driver to refuse.
func (d *draft) checkFamily(s *Scenario) error {
	w, family := &s.Workload, s.Target.Family()
	if family == Kafka {
		return nil
	}
	// A copy of a built-in spells out the defaults, which ask for nothing.
	var usual Scenario
	defaults, keys := keysOf(&usual), keysOf(&Scenario{Workload: *w})
	for i, k := range defaults {
		if slices.Contains(kafkaClientKeys, k.name) && k.read(k.fallback) == nil && k.write() != keys[i].write() {
			return d.last(k.name).errorf("is a setting of Kafka's client, and %s has no such thing; leave the key out", family)
		}
	}
	w.Linger = 0
	switch {
	case w.isTransactional():
		return d.last("workload.delivery", "workload.guard").errorf("exactly-once needs Kafka's transactions, which %s does not have; use at-least-once, in a pipeline with the guard idempotent", family)
	case w.HasGroups():
		return d.last("workload.assignment").errorf("%s has no consumer groups that divide partitions; leave the key out, or pass --pattern queue", family)
	}
	return nil
}
