package spec

import (
	"slices"
	"time"
)

// expectationKeys returns the keys under "expect", each of which adds itself to the list.
func expectationKeys(list *[]Expectation) []key {
	var keys []key
	for _, metric := range []string{"publish", "end_to_end"} {
		for _, statistic := range []string{"p50", "p90", "p99", "p999", "p9999", "max"} {
			e := &Expectation{Name: metric + "_" + statistic, Metric: metric, Statistic: statistic}
			keys = append(keys, expectationKey(list, e, duration(&e.AtMost, time.Microsecond, maxRun)))
		}
	}
	e := &Expectation{Name: "throughput", Metric: "throughput"}
	return append(keys, expectationKey(list, e, rate(&e.AtLeast)))
}

// expectationKey takes a codec for the bound in e.
func expectationKey(list *[]Expectation, e *Expectation, bound codec) key {
	return key{name: "expect." + e.Name, codec: codec{
		read: func(text string) error {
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
