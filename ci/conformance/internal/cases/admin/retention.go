package admin

import (
	"crypto/rand"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	// maxTimerMillis is the longest period of a broker's background task that a case waits out.
	maxTimerMillis = 5_000

	keepAnHour = "retention.ms=3600000"
	// smallSegments is the least that Kafka allows. It holds one bulky batch and not two.
	smallSegments = "segment.bytes=1048576"
	bulkyBytes    = 600_000
)

var retentionCases = check.InArea("retention",
	check.Case{
		Name: "records older than retention.ms are deleted, even the last, and offsets carry on",
		Why:  "People rely on retention to remove data from idle topics too, and on offsets never being reused.",
		Run: func(c *check.C) {
			needRetention(c)
			p := kit.NewPartition(c, "retention.ms=100")
			p.Append(kit.Values("a", "b"))
			awaitStart(c, p, 2)
			c.Code(p.Fetch(p.FetchRequest(0)).ErrorCode, kerr.OffsetOutOfRange)
			check.Equal(c, "the end offset", p.End(), 2)
			check.Equal(c, "the base offset of the next write", p.Append(kit.Values("c")), 2)
		},
	},
	check.Case{
		Name: "an idempotent producer is remembered after retention has deleted its records",
		Why:  "A backfill's records can expire before a lost reply is retried, and consumers would get them twice (KIP-360).",
		Run: func(c *check.C) {
			needRetention(c)
			p := kit.NewPartition(c, keepAnHour)
			id, epoch := kit.NewProducer(c)
			// Kafka expires a producer by its last timestamp, after a day.
			first := kit.NewBatch(kit.Record{Value: []byte("a"), Timestamp: time.Now().Add(-2 * time.Hour).UnixMilli()}).From(id, epoch, 0)
			p.Append(first)
			awaitStart(c, p, 1)
			check.Equal(c, "the base offset of a retry", p.Append(first), 0)
			c.Code(p.Try(kit.Values("after a gap").From(id, epoch, 2)).ErrorCode, kerr.OutOfOrderSequenceNumber)
			check.Equal(c, "the base offset of the next write", p.Append(kit.Values("b").From(id, epoch, 1)), 1)
		},
	},
	check.Case{
		Name: "retention goes by the records' timestamps and keeps the young ones",
		Why:  "Mirrored and replayed records expire by when they happened, and not by when they were copied.",
		Run: func(c *check.C) {
			needRetention(c)
			p := kit.NewPartition(c, keepAnHour, smallSegments)
			p.Append(bulky(time.Now().Add(-24 * time.Hour)))
			p.Append(bulky(time.Now()))
			awaitStart(c, p, 1)
			awaitRetentionPass(c)
			check.Equal(c, "the number of records that are left", len(valuesFrom(p, 1)), 1)
		},
	},
	check.Case{
		Name: "retention.ms of -1 keeps old records until a limit is set",
		Why:  "Topics that are a system of record depend on the first, and operators short of disk on the second.",
		Run: func(c *check.C) {
			needRetention(c)
			c.Need(kmsg.IncrementalAlterConfigs)
			p := kit.NewPartition(c, "retention.ms=-1")
			p.Append(kit.NewBatch(kit.Record{Value: []byte("ancient"), Timestamp: time.Now().AddDate(-1, 0, 0).UnixMilli()}))
			awaitRetentionPass(c)
			p.WantValues("ancient")
			c.OK(change(c, changeRequest(p.Topic.Name, set(keepAnHour))))
			awaitStart(c, p, 1)
		},
	},
	check.Case{
		Name: "a log above retention.bytes loses its oldest records, but never falls below that size",
		Why:  "Operators size disks by this limit, and consumers count on that much history.",
		Run: func(c *check.C) {
			needRetention(c)
			p := kit.NewPartition(c, smallSegments, "retention.bytes=1000000")
			for range 4 {
				p.Append(bulky(time.Now()))
			}
			awaitStart(c, p, 2)
			awaitRetentionPass(c)
			check.Equal(c, "the number of records that are left", len(valuesFrom(p, 2)), 2)
		},
	},
	check.Case{
		Name: "old records expire from a compacted topic only if its policy includes delete",
		Why:  "A table's changelog must keep old keys for ever, and a windowed store's must not.",
		Run: func(c *check.C) {
			needRetention(c)
			table := kit.NewPartition(c, "cleanup.policy=compact", keepAnHour)
			window := kit.NewPartition(c, "cleanup.policy=compact,delete", keepAnHour)
			table.Append(dayOld("v"))
			window.Append(dayOld("v"))
			awaitStart(c, window, 1)
			table.WantValues("v")
		},
	},
)

func needRetention(c *check.C) { c.NeedAtMost("log.retention.check.interval.ms", maxTimerMillis) }

func dayOld(value string) *kit.Batch {
	return kit.NewBatch(kit.Record{Key: []byte("k"), Value: []byte(value), Timestamp: time.Now().Add(-24 * time.Hour).UnixMilli()})
}

// bulky makes a batch that gets a small segment to itself, even if the broker compresses it.
func bulky(at time.Time) *kit.Batch {
	noise := make([]byte, bulkyBytes)
	_, _ = rand.Read(noise) // It never fails.
	return kit.NewBatch(kit.Record{Value: noise, Timestamp: at.UnixMilli()})
}

func awaitStart(c *check.C, p *kit.Partition, start int64) {
	c.Eventually(func() { check.Equal(c, "the start offset", p.Start(), start) })
}

// awaitRetentionPass lets a record expire in a topic of its own, so that a case
// can say that retention has had its chance and spared something.
func awaitRetentionPass(c *check.C) {
	canary := kit.NewPartition(c, keepAnHour)
	canary.Append(dayOld("canary"))
	awaitStart(c, canary, 1)
}
