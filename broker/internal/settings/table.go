package settings

import (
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

var table = slices.Concat(topicTable, nodeTable, clusterTable, groupTable, transactionTable)
