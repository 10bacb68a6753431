package transactions

import (
	"time"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// maxCleanerMillis is the longest pause of a broker's cleaner that a case waits out.
const maxCleanerMillis = 5_000

var compactionCases = check.InArea("isolation", check.Case{
	Name: "aborted records stay hidden through compaction, on both sides of where it stops",
	Why:  "A cleaner rewrites the list of aborted transactions too, and one that is left out reads as committed (KAFKA-13727).",
	Run: func(c *check.C) {
		c.NeedAtMost("log.cleaner.backoff.ms", maxCleanerMillis)
		to := kit.NewPartition(c, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
		gate, limit, doomed := newProducer(c), newProducer(c), newProducer(c)
		// Each batch is later than the one before, and so begins a segment.
		at := time.Now()
		keyed := func(key, value string) *kit.Batch {
			at = at.Add(time.Minute)
			return kit.NewBatch(kit.Record{Key: []byte(key), Value: []byte(value), Timestamp: at.UnixMilli()})
		}

		// No cleaner passes an open transaction. The first keeps it waiting, and the second is where it stops.
		gate.writeBatch(to, keyed("gate", "gate"))
		to.Append(keyed("a", "replaced"))
		to.Append(keyed("a", "kept"))
		doomed.writeBatch(to, keyed("a", "aborted before the limit"))
		doomed.end(abort)
		c.OK(doomed.tryAdd(to)) // This waits for the marker.
		limit.writeBatch(to, keyed("limit", "limit"))
		doomed.writeBatch(to, keyed("b", "aborted after the limit"))
		doomed.end(abort)
		c.OK(doomed.tryAdd(to))
		gate.end(commit)
		c.Eventually(func() {
			left := []string{"gate", "kept", "limit", "aborted after the limit"}
			check.EqualList(c, "the values at read_uncommitted", kit.ValuesOf(to.Read(0)), left)
		})
		wantVisible(c, to, 0, "gate", "kept")
		limit.end(commit)
		wantCommitted(c, to, "gate", "kept", "limit")
	},
})

// writeBatch is write for a batch that the case has made.
func (p *producer) writeBatch(to *kit.Partition, b *kit.Batch) {
	b.From(p.id, p.epoch, p.sequences[to]).Header.Attributes |= kit.Transactional
	p.c.OK(p.tryAdd(to))
	p.c.OK(p.trySend(to, b).ErrorCode)
	p.sequences[to] += int32(len(b.Records))
}
