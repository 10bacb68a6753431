package check

import (
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Versions is a range of a request's versions, both ends included.
type Versions struct{ Min, Max int16 }

// At is exactly one version.
func At(version int16) Versions { return Versions{version, version} }

// From is a version or any later one. The latest usual one is preferred.
func From(version int16) Versions { return Versions{version, math.MaxInt16} }

// UpTo is a version or any earlier one.
func UpTo(version int16) Versions { return Versions{0, version} }

// usualMax stops before the versions that name topics by id alone, belong to the
// second transaction protocol, or are for brokers and not clients. A case gets
// those only by asking.
var usualMax = map[kmsg.Key]int16{
	kmsg.Produce: 11, kmsg.Fetch: 12, kmsg.OffsetCommit: 9, kmsg.OffsetFetch: 9,
	kmsg.AddPartitionsToTxn: 3, kmsg.EndTxn: 4, kmsg.TxnOffsetCommit: 4, kmsg.InitProducerID: 5,
}

// Advertised returns the versions of a request that both the broker and the
// suite know. It ends the case as unsupported if there are none.
func (c *C) Advertised(key kmsg.Key) Versions {
	advertised, found := c.runner.cluster.versions[key]
	if !found {
		c.Unsupported("%s is not advertised", key.Name())
	}
	known := Versions{advertised.Min, min(advertised.Max, key.Request().MaxVersion())}
	if known.Min > known.Max {
		c.Unsupported("%s is advertised only from v%d, which the suite does not know", key.Name(), advertised.Min)
	}
	return known
}

// Advertises reports whether the broker lists a request at all.
func (c *C) Advertises(key kmsg.Key) bool {
	_, found := c.runner.cluster.versions[key]
	return found
}

// Version returns the version that Do would use.
func (c *C) Version(key kmsg.Key, within ...Versions) int16 {
	advertised := c.Advertised(key)
	usable := advertised
	for _, v := range within {
		if usable = (Versions{max(usable.Min, v.Min), min(usable.Max, v.Max)}); usable.Min > usable.Max {
			c.Unsupported("%s %v is not advertised, only %v", key.Name(), v, advertised)
		}
	}
	if usual, capped := usualMax[key]; capped {
		return min(max(usual, usable.Min), usable.Max)
	}
	return usable.Max
}

// Need ends the case as unsupported unless all these requests are advertised.
// Call it first where a missing request would otherwise show as a long wait.
func (c *C) Need(keys ...kmsg.Key) {
	for _, key := range keys {
		c.Advertised(key)
	}
}

// Feature returns a feature's finalized level, such as that of "transaction.version", or 0.
func (c *C) Feature(name string) int16 { return c.runner.cluster.features[name] }

func (v Versions) String() string {
	switch v.Max {
	case v.Min:
		return fmt.Sprintf("v%d", v.Min)
	case math.MaxInt16:
		return fmt.Sprintf("v%d or later", v.Min)
	default:
		return fmt.Sprintf("v%d to v%d", v.Min, v.Max)
	}
}

// EachVersion calls try for every advertised version of a request, oldest first.
func (c *C) EachVersion(key kmsg.Key, try func(version int16)) {
	advertised := c.Advertised(key)
	for version := advertised.Min; version <= advertised.Max; version++ {
		c.Step("at v%d", version)
		try(version)
	}
	c.Step("")
}
