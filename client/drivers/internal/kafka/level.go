package kafka

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// applyLevel fills in the acks and replicas that Spec.Durability leaves no choice about.
func applyLevel(spec *client.Spec) error {
	level := spec.Durability
	switch level {
	case "":
		return nil
	case client.DurabilityNone, client.DurabilityDisk:
		spec.Replicas = cmp.Or(spec.Replicas, 1)
	case client.DurabilityReplicated:
	default:
		return unsupported.Errorf("the Kafka driver has no %q durability", level)
	}
	if level == client.DurabilityNone && !spec.Idempotence {
		spec.Acks = cmp.Or(spec.Acks, client.AcksLeader)
	}
	spec.Acks = cmp.Or(spec.Acks, client.AcksAll)
	if level != client.DurabilityNone && spec.Acks == client.AcksNone || level == client.DurabilityReplicated && spec.Acks != client.AcksAll {
		return unsupported.Errorf("durability %s cannot be had with acks=%s", level, spec.Acks)
	}
	return nil
}

// levelSetting is the topic setting that the spec's durability rests on, if any.
func levelSetting(spec client.Spec) (name, value string) {
	switch spec.Durability {
	case client.DurabilityDisk:
		return "flush.messages", "1"
	case client.DurabilityReplicated:
		return "min.insync.replicas", strconv.Itoa(spec.Replicas/2 + 1)
	default:
		return "", ""
	}
}

func checkReplicas(spec client.Spec) error {
	if spec.Durability == client.DurabilityReplicated && spec.Replicas < 2 {
		return unsupported.Errorf("durability replicated needs at least 2 replicas, and as many brokers")
	}
	return nil
}

// checkLevel holds the settings in force against the level. A weaker one is a
// warning if the user chose it, and otherwise a refusal.
func checkLevel(spec client.Spec, have durability) (warnings []string, err error) {
	if err := checkReplicas(spec); err != nil {
		return nil, err
	}
	if spec.Durability == client.DurabilityDisk && !have.fsync || spec.Durability == client.DurabilityReplicated && have.minInSync <= have.replicas/2 {
		name, value := levelSetting(spec)
		if chosen, set := spec.Settings[name]; set {
			return []string{fmt.Sprintf("The setting %s=%s is weaker than durability %s, which would set %s.", name, chosen, spec.Durability, value)}, nil
		}
		return nil, unsupported.Errorf("durability %s needs %s=%s, which the topic does not have", spec.Durability, name, value)
	}
	return nil, nil
}
