package spec

import (
	"fmt"

	"github.com/brokerlab/brokerlab/internal/target"
	"github.com/brokerlab/brokerlab/internal/units"
)

// A RabbitMQ queue is one Erlang process, which a rate meant for Kafka's partitions would swamp.
const rabbitRate = 3000

// fitRabbitRate lowers the default rate or a built-in's, and says so. A rate that the user wrote stays.
func (d *draft) fitRabbitRate(s *Scenario) error {
	e := d.last("workload.rate")
	isOurs := e.layer == defaultLayer || e.layer == fileLayer && d.scenarioDir == ""
	if rate, err := units.ParseNumber(e.text); err == nil && rate > rabbitRate && isOurs && s.Target.Protocol() == target.RabbitMQ {
		e.warning = fmt.Sprintf("%s messages a second would swamp one RabbitMQ queue, so the rate is %s; to compare systems, give each the same --rate",
			units.FormatCount(int64(rate)), units.FormatCount(rabbitRate))
		e.text = units.FormatNumber(rabbitRate)
		d.set(e)
	}
	return nil
}
