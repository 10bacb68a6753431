package settings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Never is the value of flush.messages, flush.ms and max.compaction.lag.ms that sets no bound.
const Never = math.MaxInt64

const (
	never = "9223372036854775807"
	day   = "86400000"
	week  = "604800000"
)

type setting struct {
	broker   string // empty if only a topic can have it
	topic    string // empty if a topic cannot override it
	fallback string
	value    value
}

// name is the one under which a node has the setting.
func (s setting) name() string { return cmp.Or(s.broker, s.topic) }

func topicSetting(name string) (setting, error) {
	i := slices.IndexFunc(table, func(s setting) bool { return name != "" && name == s.topic })
	if i < 0 {
		return setting{}, fmt.Errorf("unknown topic config %q%s", name, suggest(name, false))
	}
	return table[i], nil
}

var table = slices.Concat(topicTable, inertTable, fixedTable, nodeTable, clusterTable, groupTable, transactionTable)
