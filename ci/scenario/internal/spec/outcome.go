package spec

import (
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/linearizability"
)

// Outcome is what a scenario says that its run will find. Its zero value says nothing.
type Outcome struct {
	// Verdict is "pass" or "fail".
	Verdict string
	// Anomalies must all show, and none beside them but the Tolerated. With
	// neither list, nil and not empty, the promise alone judges.
	Anomalies, Tolerated []linearizability.Anomaly
}

// Listed reports whether the scenario says which anomalies may show.
func (o Outcome) Listed() bool { return o.Anomalies != nil || o.Tolerated != nil }

var outcomeKeyNames = []string{"expect.verdict", "expect.anomalies", "expect.tolerated"}

func outcomeKeys(o *Outcome) []key {
	anomalies := func(field *[]linearizability.Anomaly) codec {
		c := list(field, linearizability.Anomalies())
		return onlyIf(func() bool { return *field != nil }, codec{write: c.write, read: func(text string) error {
			*field = []linearizability.Anomaly{}
			return c.read(text)
		}})
	}
	return []key{
		{"expect.verdict", "", unlessZero(&o.Verdict, choice(&o.Verdict, "pass", "fail"))},
		{"expect.anomalies", "", anomalies(&o.Anomalies)},
		{"expect.tolerated", "", anomalies(&o.Tolerated)},
	}
}

// decidesAnomalies reports whether a key bears on what is promised, or on what befalls it.
func decidesAnomalies(key string) bool {
	name, _ := strings.CutPrefix(key, "workload.")
	return strings.HasPrefix(key, topicSettings+".") || strings.HasPrefix(key, targetSettings+".") || slices.Contains([]string{
		"faults", "random_faults", "acks", "idempotence", "replicas", "pattern", "delivery", "guard", "assignment", "crashes", "rebalances", "zombies",
		"durability", "failures", "poison", "max_deliveries", "ack_wait",
	}, name)
}

// resolveOutcome drops what a file expects once a flag has made it another
// experiment: acks-1-loss with --acks all is right to lose nothing.
func (d *draft) resolveOutcome(s *Scenario) error {
	expectation := d.last(outcomeKeyNames...)
	if expectation.layer != fileLayer {
		return nil
	}
	for i, e := range d.entries {
		before := (&draft{entries: d.entries[:i]}).last(e.key)
		// The default of the delivery follows from the guard, so its text says nothing.
		derived := before.layer == defaultLayer && e.key == "workload.delivery" && d.given("workload.guard")
		if e.layer > fileLayer && decidesAnomalies(e.key) && (before.key == "" || derived || before.node != nil || e.text != before.text) {
			d.warnf("%s: changes the experiment, so the promise alone judges the run, and the scenario's expected verdict and anomalies are ignored", e.place)
			s.Outcome = Outcome{}
			break
		}
	}
	return nil
}
