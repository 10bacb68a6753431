package loadgen

import (
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

// passOn is a pipeline over queues. Its workers serve all three, as those of a
// task queue do with a chain of tasks, and each message's queue names its stage.
func (t *taker) passOn() error {
	books := t.g.bank.live
	t.results, t.dues = t.results[:0], t.dues[:0]
	for i, a := range t.attempts {
		d := t.inputs[i]
		switch transfer, topic := transferIn(d.Value), d.At.Topic; {
		case a.Fate != tasks.Succeed:
		case topic == requested || topic == withdrawn:
			books.Request(transfer)
			transfer, passOn, err := t.desk.stages[topic].apply(t.life, transfer)
			if err != nil {
				return err
			}
			if passOn {
				t.results = append(t.results, outcomeOf{input: d, transfer: transfer})
			}
		case books.Receipt(transfer):
			t.dues = append(t.dues, a.Due)
		}
	}
	t.meter.received(t.dues, t.g.clock.now())
	return t.flushResults(t.life)
}
