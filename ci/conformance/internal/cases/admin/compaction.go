package admin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var compactionCases = check.InArea("compaction",
	check.Case{
		Name: "compaction keeps the last value of each key, at its offset and in order",
		Why:  "A table rebuilt from the topic must end the same, and committed offsets must still point at the same records.",
		Run: func(c *check.C) {
			p := compacted(c)
			p.Append(keyed("a=1", "b=1", "c=1"))
			p.Append(keyed("a=2"))
			p.Append(keyed("c=2", "a=3"))
			awaitCompacted(c, p, "1:b=1", "4:c=2", "5:a=3")
		},
	},
	check.Case{
		Name: "a fetch at an offset that was compacted away gets the next record, and the start stays",
		Why:  "A consumer whose position was removed must carry on, and not be reset as out of range.",
		Run: func(c *check.C) {
			p := compacted(c)
			for _, pair := range []string{"a=1", "a=2", "a=3"} {
				p.Append(keyed(pair))
			}
			awaitCompacted(c, p, "2:a=3")
			check.Equal(c, "the start offset", p.Start(), 0)
			check.EqualList(c, "the records from offset 1", entries(p, 1), []string{"2:a=3"})
		},
	},
	check.Case{
		Name: "a tombstone removes its key's values and stays for delete.retention.ms",
		Why:  "A consumer that has read an old value must still see the deletion.",
		Run: func(c *check.C) {
			p := compacted(c, "delete.retention.ms=3600000")
			p.Append(keyed("a=1", "b=1", "a"))
			awaitCompacted(c, p, "1:b=1", "2:a")
			// Kafka spares any tombstone in its first pass, so the case forces a second.
			next := p.Append(keyed("b=2"))
			awaitCompacted(c, p, "2:a", fmt.Sprintf("%d:b=2", next))
		},
	},
	check.Case{
		Name: "a tombstone goes after delete.retention.ms, and an empty value is not one",
		Why:  "Deleted keys must stop taking room, while a key whose value is empty still exists.",
		Run: func(c *check.C) {
			p := compacted(c, "delete.retention.ms=1")
			p.Append(keyed("a=1", "b=1", "a", "b="))
			awaitCompacted(c, p, "3:b=")
		},
	},
	check.Case{
		Name: "records that outlive part of a compressed batch keep their timestamps and headers",
		Why:  "Compaction rewrites such a batch, and a consumer must not be able to tell from the survivors.",
		Run: func(c *check.C) {
			p := compacted(c)
			sent := keyed("a=1", "b=1", "a=2").Records
			for i := range sent {
				sent[i].Timestamp -= int64(1000 * (len(sent) - i))
				sent[i].Headers = []kmsg.Header{{Key: fmt.Sprint("header-", i), Value: []byte("x")}}
			}
			p.Append(kit.NewBatch(sent...).Compressed(kit.Gzip))
			awaitCompacted(c, p, "1:b=1", "2:a=2")
			for _, r := range kit.RecordsOf(p.Read(0))[:2] {
				check.Equal(c, "a survivor's timestamp", r.Timestamp, sent[r.Offset].Timestamp)
				check.Equal(c, "a survivor's header", check.One(c, "headers", r.Headers).Key, sent[r.Offset].Headers[0].Key)
			}
		},
	},
	check.Case{
		Name: "records younger than min.compaction.lag.ms are not compacted",
		Why:  "It is how a consumer that keeps up is promised every update, and not only the last.",
		Run: func(c *check.C) {
			p := compacted(c, "min.compaction.lag.ms=3600000")
			p.Append(dayOld("1"))
			p.Append(dayOld("2"))
			// A segment's age goes by its records' timestamps, so the young ones begin another.
			p.Append(keyed("a=1"))
			p.Append(keyed("a=2"))
			awaitCompacted(c, p, "1:k=2", "2:a=1", "3:a=2")
		},
	},
	check.Case{
		Name: "a topic keeps every value of a key until its policy is changed to compact",
		Why:  "Keys on an ordinary topic only choose the partition, and operators turn compaction on later.",
		Run: func(c *check.C) {
			c.Need(kmsg.IncrementalAlterConfigs)
			canary := compacted(c)
			p := kit.NewPartition(c, append([]string{"cleanup.policy=delete"}, eagerCleaning...)...)
			p.Append(keyed("a=1", "a=2"))
			p.Append(keyed(filler))
			canary.Append(keyed("a=1", "a=2"))
			awaitCompacted(c, canary, "1:a=2")
			check.EqualList(c, "the records before the change", entries(p, 0), []string{"0:a=1", "1:a=2"})
			c.OK(change(c, changeRequest(p.Topic.Name, set("cleanup.policy=compact"))))
			awaitCompacted(c, p, "1:a=2")
		},
	},
	check.Case{
		Name: "an idempotent producer carries on after its records were compacted away",
		Why:  "A producer that was idle while others overwrote its keys must be neither refused nor duplicated.",
		Run: func(c *check.C) {
			p := compacted(c)
			id, epoch := kit.NewProducer(c)
			first := keyed("a=1").From(id, epoch, 0)
			p.Append(first)
			p.Append(keyed("a=2"))
			awaitCompacted(c, p, "1:a=2")
			check.Equal(c, "the base offset of a retry", p.Append(first), 0)
			next := p.Append(keyed("b=1").From(id, epoch, 1))
			check.EqualList(c, "the records", entries(p, 0), []string{"1:a=2", fmt.Sprintf("%d:b=1", next)})
		},
	},
)

// eagerCleaning closes a segment at nearly every write, and has any closed one cleaned.
var eagerCleaning = []string{"segment.ms=1", "min.cleanable.dirty.ratio=0"}

// filler is written to close the segment before it, since the open one is never compacted.
const (
	fillerKey = "filler"
	filler    = fillerKey + "=x"
)

func compacted(c *check.C, configs ...string) *kit.Partition {
	c.NeedAtMost("log.cleaner.backoff.ms", maxTimerMillis)
	return kit.NewPartition(c, slices.Concat([]string{"cleanup.policy=compact"}, eagerCleaning, configs)...)
}

// keyed makes a batch with a record for each "key=value". A bare key is a tombstone.
func keyed(pairs ...string) *kit.Batch {
	var records []kit.Record
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		record := kit.Record{Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		records = append(records, record)
	}
	return kit.NewBatch(records...)
}

// entries returns all but fillers, each as "offset:key=value", or "offset:key" for a tombstone.
func entries(p *kit.Partition, from int64) (found []string) {
	for _, r := range kit.RecordsOf(p.Read(from)) {
		switch {
		case string(r.Key) == fillerKey:
		case r.Value == nil:
			found = append(found, fmt.Sprintf("%d:%s", r.Offset, r.Key))
		default:
			found = append(found, fmt.Sprintf("%d:%s=%s", r.Offset, r.Key, r.Value))
		}
	}
	return found
}

// awaitCompacted waits until the log holds just these entries. It writes few
// fillers, since each may cost the broker a segment.
func awaitCompacted(c *check.C, p *kit.Partition, want ...string) {
	const pollsPerFiller = 10
	polls := 0
	c.Eventually(func() {
		if polls++; polls%pollsPerFiller == 2 {
			p.Append(keyed(filler))
		}
		check.EqualList(c, "the records", entries(p, 0), want)
	})
}
