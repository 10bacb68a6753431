package settings

import (
	"errors"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// inertTable has the settings that are checked, stored and described, and
// have no effect. Each tunes something that this broker lacks or does its own
// way, so ignoring it breaks no promise, and tools that set it work.
var inertTable = []setting{
	{"compression.gzip.level", "compression.gzip.level", "-1", number(kmsg.ConfigTypeInt, -1, 9, nowhere[int64])},
	{"compression.lz4.level", "compression.lz4.level", "9", number(kmsg.ConfigTypeInt, 1, 17, nowhere[int64])},
	{"compression.zstd.level", "compression.zstd.level", "3", number(kmsg.ConfigTypeInt, -131072, 22, nowhere[int64])},
	{"", "errors.deadletterqueue.group.enable", "false", flag(nowhere[bool])},
	{"log.segment.delete.delay.ms", "file.delete.delay.ms", "60000", long(0, nowhere[int64])},
	{"", "follower.replication.throttled.replicas", "", replicaList()},
	{"log.index.interval.bytes", "index.interval.bytes", "4096", integer(0, nowhere[int64])},
	{"", "leader.replication.throttled.replicas", "", replicaList()},
	{"log.local.retention.bytes", "local.retention.bytes", "-2", long(-2, nowhere[int64])},
	{"log.local.retention.ms", "local.retention.ms", "-2", long(-2, nowhere[int64])},
	{"log.preallocate", "preallocate", "false", flag(nowhere[bool])},
	{"log.remote.copy.lag.bytes", "remote.copy.lag.bytes", "-1", long(-1, nowhere[int64])},
	{"log.remote.copy.lag.ms", "remote.copy.lag.ms", "0", long(-1, nowhere[int64])},
	{"", "remote.log.copy.disable", "false", flag(nowhere[bool])},
	{"", "remote.log.delete.on.disable", "false", flag(nowhere[bool])},
	{"log.index.size.max.bytes", "segment.index.bytes", "10485760", integer(4, nowhere[int64])},
	{"log.roll.jitter.ms", "segment.jitter.ms", "0", long(0, nowhere[int64])},
	{"transaction.abort.timed.out.transaction.cleanup.interval.ms", "", "10000", integer(1, nowhere[int64])},
	{"transaction.remove.expired.transaction.cleanup.interval.ms", "", "3600000", integer(1, nowhere[int64])},
}

// fixedTable has the topic configs whose other values promise what this broker does not do.
var fixedTable = []setting{
	{"max.decompressed.message.bytes", "max.decompressed.message.bytes", "2147483639", only(kmsg.ConfigTypeInt, "2147483639")},
	{"", "remote.storage.enable", "false", only(boolean, "false")},
}

func nowhere[T bool | int64](*Node) *T { return new(T) }

var replicaPattern = regexp.MustCompile(`^([0-9]+:[0-9]+)?$`)

func replicaList() value {
	return value{list, func(_ *Node, given string) error {
		if given != "*" && slices.ContainsFunc(splitList(given), func(part string) bool { return !replicaPattern.MatchString(part) }) {
			return errors.New("want * or a list of PARTITION:BROKER")
		}
		return nil
	}}
}
