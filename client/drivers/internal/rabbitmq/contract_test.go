package rabbitmq

import (
	"context"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
)

func system(addresses []string, pattern client.Pattern, queueType string) drivertest.System {
	s := drivertest.System{
		Open:    func(ctx context.Context) (client.Driver, error) { return Open(ctx, Cluster{Addresses: addresses}) },
		Pattern: pattern, OtherPatterns: []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub},
		Tune: func(spec *client.Spec) { spec.Settings = map[string]string{"queue-type": queueType} },
		Keys: true, Headers: true, Existing: true, Retention: true, Expires: queueType != stream,
		AutoAck: true, DeadLetters: true, LengthLimit: queueType == quorum, Redeliveries: true,
		Durabilities: []client.Durability{client.DurabilityNone},
	}
	switch queueType {
	case quorum:
		s.Durabilities = append(s.Durabilities, client.DurabilityDisk)
	case classic:
		s.MaxPriority = 5
	case stream:
		s.Partitions = 2
	}
	if len(addresses) > 1 && queueType != classic {
		s.Durabilities = append(s.Durabilities, client.DurabilityReplicated)
	}
	return s
}

// One node serves them all, since it takes seconds to start.
func TestOnRabbitMQ(t *testing.T) {
	addresses := launch(t)
	for name, s := range map[string]drivertest.System{
		"quorum queues":  system(addresses, client.PatternQueue, quorum),
		"classic queues": system(addresses, client.PatternQueue, classic),
		"streams":        system(addresses, client.PatternLog, stream),
		"fanout":         system(addresses, client.PatternPubSub, classic),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivertest.Run(t, s)
		})
	}
	for name, test := range outcomeCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, addresses[0]))
		})
	}
}
