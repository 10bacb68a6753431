package spec

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// expectationKeys returns the keys under "expect", each of which adds itself to the list.
func expectationKeys(list *[]Expectation) []key {
	var keys []key
	for _, name := range figure.Names() {
		e := &Expectation{Name: name}
		bound := duration(&e.AtMost, time.Microsecond, maxRun)
		switch unit := figure.UnitOf(name); {
		case unit == figure.MessagesPerSecond:
			bound = rate(&e.AtLeast)
		case unit == figure.Bytes:
			bound = size(&e.AtMostBytes, 1, 1<<50)
		case name == figure.CPUPerMessage:
			bound = duration(&e.AtMost, time.Nanosecond, maxRun)
		}
		keys = append(keys, expectationKey(list, e, bound))
	}
	return keys
}

// expectationKey takes a codec for the bound in e.
func expectationKey(list *[]Expectation, e *Expectation, bound codec) key {
	return key{name: "expect." + e.Name, codec: codec{
		read: func(text string) error {
			if _, lifted := yamlfile.Match(text, []string{"none"}); lifted {
				return nil
			}
			if err := bound.read(text); err != nil {
				return err
			}
			*list = append(*list, *e)
			return nil
		},
		write: func() string {
			i := slices.IndexFunc(*list, func(other Expectation) bool { return other.Name == e.Name })
			if i < 0 {
				return ""
			}
			*e = (*list)[i]
			return bound.write()
		},
	}}
}

// checkExpectations refuses a bound on what the run cannot measure.
func (d *draft) checkExpectations(s *Scenario) error {
	w := s.Workload
	disturbed := len(s.Faults)+w.Crashes+w.Rebalances+w.Zombies > 0
	for _, e := range s.Expect {
		switch written := d.last("expect." + e.Name); {
		case figure.IsCost(e.Name) && s.Target.URL != "":
			return written.errorf("is measured only on nodes that brokerlab launches, but the target is a URL; pass --set %s=none", written.key)
		case (e.Name == figure.Unavailability || e.Name == figure.Recovery) && !disturbed:
			return written.errorf("is what a fault costs, but the scenario has no faults; pass --set %s=none", written.key)
		case e.Name == figure.Recovery && !w.Pace.AlikeEachSecond():
			return written.errorf("needs a usual latency to return to, and this shape has none; pass --shape constant, or --set %s=none", written.key)
		}
	}
	return nil
}
