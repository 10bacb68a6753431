package records

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var validationCases = check.InArea("produce",
	check.Case{
		Name: "a batch with a wrong CRC is refused as corrupt",
		Why:  "A broker that stores it hands every consumer a batch that it cannot read past.",
		Run: func(c *check.C) {
			wantRefused(c, kit.NewPartition(c), withWrongCRC(kit.Values("a")), kerr.CorruptMessage)
		},
	},
	check.Case{
		Name: "a batch that is shorter than its length says is refused",
		Why:  "Stored, it would swallow the start of the next batch.",
		Run: func(c *check.C) {
			raw := kit.Values("abcdef").Bytes()
			wantRefused(c, kit.NewPartition(c), raw[:len(raw)-3], kerr.InvalidRecord, kerr.CorruptMessage)
		},
	},
	check.Case{
		Name: "a write with no records in it is refused",
		Why:  "An acknowledgement would name an offset that belongs to someone else's record.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			wantRefused(c, p, []byte{}, kerr.InvalidRecord)
			wantRefused(c, p, kit.Values().Bytes(), kerr.InvalidRecord)
		},
	},
	check.Case{
		Name: "two batches for one partition in one request are refused",
		Why:  "The reply has one offset and one error for a partition, so it can speak for only one batch.",
		Run: func(c *check.C) {
			wantRefused(c, kit.NewPartition(c), slices.Concat(kit.Values("a").Bytes(), kit.Values("b").Bytes()), kerr.InvalidRecord)
		},
	},
	check.Case{
		Name: "a batch in an older format is refused",
		Why:  "Consumers choose how to decode a batch by its magic byte.",
		Run: func(c *check.C) {
			b := kit.Values("a")
			b.Header.Magic = 1
			wantRefused(c, kit.NewPartition(c), b.Bytes(), kerr.InvalidRecord, kerr.CorruptMessage)
		},
	},
	check.Case{
		Name: "a batch whose base offset is not 0 is refused",
		Why:  "A tool that forwards fetched batches must learn that it cannot choose their offsets.",
		Run: func(c *check.C) {
			b := kit.Values("a")
			b.Header.FirstOffset = 5
			wantRefused(c, kit.NewPartition(c), b.Bytes(), kerr.InvalidRecord)
		},
	},
	check.Case{
		Name: "a batch whose last offset delta contradicts its count is refused",
		Why:  "Stored, it would leave a gap in the offsets or give two records the same one.",
		Run: func(c *check.C) {
			p, b := kit.NewPartition(c), kit.Values("a", "b")
			for _, b.Header.LastOffsetDelta = range []int32{0, 5} {
				wantRefused(c, p, b.Bytes(), kerr.InvalidRecord)
			}
		},
	},
	check.Case{
		Name: "a batch that holds more or fewer records than it counts is refused",
		Why:  "Consumers decode by the count, and stop for good at a batch that belies it.",
		Run: func(c *check.C) {
			p, b := kit.NewPartition(c), kit.Values("a", "b")
			for _, count := range []int32{1, 3} {
				b.Header.NumRecords, b.Header.LastOffsetDelta = count, count-1
				wantRefused(c, p, b.Bytes(), kerr.InvalidRecord, kerr.CorruptMessage)
			}
		},
	},
	check.Case{
		Name: "a record that overruns its batch is refused, although the CRC is right",
		Why:  "A producer's encoding bug is covered by its own CRC, and would stop every consumer.",
		Run: func(c *check.C) {
			b := kit.Values("abcdef")
			b.Header.Records = b.Header.Records[:len(b.Header.Records)-3]
			wantRefused(c, kit.NewPartition(c), b.Bytes(), kerr.InvalidRecord, kerr.CorruptMessage)
		},
	},
	check.Case{
		Name: "a control batch from a client is refused",
		Why:  "Only a coordinator may write the markers that commit or abort a transaction.",
		Run: func(c *check.C) {
			b := kit.NewBatch(kit.Record{Key: []byte{0, 0, 0, 1}, Value: make([]byte, 6)})
			b.Header.Attributes |= kit.Control
			wantRefused(c, kit.NewPartition(c), b.Bytes(), kerr.InvalidRecord)
		},
	},
	check.Case{
		Name: "a batch of exactly max.message.bytes is accepted, and one byte more is too large",
		Why:  "Producers size their batches to this limit, and split one on this error.",
		Run: func(c *check.C) {
			fits := kit.Values(noise(1000))
			p := kit.NewPartition(c, fmt.Sprint("max.message.bytes=", len(fits.Bytes())))
			wantRefused(c, p, kit.Values(noise(1001)).Bytes(), kerr.MessageTooLarge)
			wantStored(c, p, fits)
		},
	},
	check.Case{
		Name: "a keyless record fails its whole batch on a compacted topic, and is named by index",
		Why:  "The producer tells the application which record was at fault and which only shared its batch.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "cleanup.policy=compact")
			keyed := kit.Record{Key: []byte("k"), Value: []byte("a")}
			answer := p.Try(kit.NewBatch(keyed, kit.Record{Value: []byte("b")}, keyed), check.From(8))
			c.Code(answer.ErrorCode, kerr.InvalidRecord)
			check.Equal(c, "the index of the record", check.One(c, "record errors", answer.ErrorRecords).RelativeOffset, 1)
			wantAppendedAt(c, p, kit.NewBatch(keyed), 0)
		},
	},
	check.Case{
		Name: "a timestamp further ahead than the topic allows is refused",
		Why:  "One record from the future keeps its segment from ever expiring.",
		Run: func(c *check.C) {
			p, now := kit.NewPartition(c, "message.timestamp.after.max.ms=3600000"), time.Now().UnixMilli()
			wantRefused(c, p, stamped(now, 0, 2*time.Hour.Milliseconds()).Bytes(), kerr.InvalidTimestamp)
			wantStored(c, p, stamped(now, time.Minute.Milliseconds()))
		},
	},
	check.Case{
		Name: "a timestamp further back than the topic allows is refused",
		Why:  "A producer that sends seconds for milliseconds is told so, before retention deletes its records.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "message.timestamp.before.max.ms=7200000")
			wantRefused(c, p, stamped(time.Now().Unix(), 0).Bytes(), kerr.InvalidTimestamp)
			wantStored(c, p, stamped(anHourAgo(), 0))
		},
	},
)

func withWrongCRC(b *kit.Batch) []byte {
	raw := b.Bytes()
	// The last byte counts a record's headers, and the one before is in its value.
	raw[len(raw)-2] ^= 1
	return raw
}
