package records

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// The first versions in which a batch may be compressed with zstd.
const (
	firstProduceWithZstd = 7
	firstFetchWithZstd   = 10
)

var compressionCases = check.InArea("compression",
	check.Case{
		Name: "a gzip batch comes back as it was sent",
		Why:  "It is the one codec that KafkaJS and kafka-python have without a further package.",
		Run:  func(c *check.C) { wantCodecKept(c, kit.Gzip) },
	},
	check.Case{
		Name: "a snappy batch of one bare block comes back as it was sent",
		Why:  "This is the form of snappy that librdkafka and franz-go write.",
		Run:  func(c *check.C) { wantCodecKept(c, kit.Snappy) },
	},
	check.Case{
		Name: "a snappy batch in the Java client's framing is accepted",
		Why:  "The Java producer wraps snappy blocks in a framing of its library's own, under the same codec number.",
		Run:  func(c *check.C) { wantStored(c, kit.NewPartition(c), inSnappyFrames(variedBatch())) },
	},
	check.Case{
		Name: "an lz4 batch comes back as it was sent",
		Why:  "It is the usual choice of producers that are tuned for throughput.",
		Run:  func(c *check.C) { wantCodecKept(c, kit.LZ4) },
	},
	check.Case{
		Name: "a zstd batch comes back as it was sent",
		Why:  "It is the usual choice of producers that are tuned for size.",
		Run: func(c *check.C) {
			c.Version(kmsg.Produce, check.From(firstProduceWithZstd))
			c.Version(kmsg.Fetch, check.From(firstFetchWithZstd))
			wantCodecKept(c, kit.Zstd)
		},
	},
	check.Case{
		Name: "zstd is refused in a Produce older than version 7",
		Why:  "The version is how a producer shows that it knows older consumers cannot read this codec.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			c.Code(p.Try(kit.Values("a").Compressed(kit.Zstd), check.UpTo(firstProduceWithZstd-1)).ErrorCode, kerr.UnsupportedCompressionType)
			check.Equal(c, "the end offset", p.End(), 0)
		},
	},
	check.Case{
		Name: "batches of different codecs share one log and one run of offsets",
		Why:  "Each producer chooses its own codec, and may change it.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "plain")
			for i, codec := range []int16{kit.Gzip, kit.Snappy, kit.LZ4} {
				wantAppendedAt(c, p, kit.Values("a", "b").Compressed(codec), int64(1+2*i))
			}
			p.WantValues("plain", "a", "b", "a", "b", "a", "b")
		},
	},
	check.Case{
		Name: "a topic with a codec of its own stores every batch in that codec",
		Why:  "Operators set compression.type to save space whatever the producers do.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "compression.type=gzip")
			wantStored(c, p, variedBatch())
			wantStored(c, p, variedBatch().Compressed(kit.LZ4))
			for _, b := range p.Read(0) {
				check.Equal(c, "the batch's codec", b.Header.Attributes&kit.CodecMask, kit.Gzip)
			}
		},
	},
	check.Case{
		Name: "a topic set to uncompressed stores a compressed batch plain",
		Why:  "It lets consumers that lack a codec read from producers that use it.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "compression.type=uncompressed")
			wantStored(c, p, variedBatch().Compressed(kit.Gzip))
			check.Equal(c, "the batch's codec", onlyBatch(c, p).Header.Attributes&kit.CodecMask, 0)
		},
	},
	check.Case{
		Name: "the size limit applies to a batch as compressed",
		Why:  "Producers fill a batch by its compressed size.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "max.message.bytes=2000")
			wantStored(c, p, kit.Values(strings.Repeat("a", 50_000)).Compressed(kit.Gzip))
			wantRefused(c, p, kit.Values(noise(5000)).Compressed(kit.Gzip).Bytes(), kerr.MessageTooLarge)
		},
	},
	check.Case{
		Name: "a batch that does not decompress is refused",
		Why:  "Its CRC is right, so only the broker stands between it and every consumer.",
		Run: func(c *check.C) {
			p, b := kit.NewPartition(c), kit.Values("not gzip at all")
			b.Header.Attributes |= kit.Gzip
			// Kafka has no error of its own for this.
			wantRefused(c, p, b.Bytes(), kerr.UnknownServerError, kerr.InvalidRecord, kerr.CorruptMessage)
		},
	},
	check.Case{
		Name: "the records inside a compressed batch are validated too",
		Why:  "Compression must not let a keyless record into a compacted topic.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "cleanup.policy=compact")
			b := kit.NewBatch(kit.Record{Key: []byte("k")}, kit.Record{Value: []byte("keyless")})
			wantRefused(c, p, b.Compressed(kit.Gzip).Bytes(), kerr.InvalidRecord)
		},
	},
	check.Case{
		Name: "a compressed batch with disordered offset deltas never reaches consumers as it is",
		Why:  "A consumer skips a record whose offset is not above the last one's.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			code := p.Try(withOffsetDeltas(0, 0, 2).Compressed(kit.Gzip)).ErrorCode
			// Kafka sets out to renumber such a batch, and fails with an internal error. Either outcome is safe.
			c.Code(code, nil, kerr.InvalidRecord, kerr.CorruptMessage, kerr.UnknownServerError)
			p.Append(kit.Values("a"))
			records := kit.RecordsOf(p.Read(0))
			check.That(c, "the number of records", len(records), len(records) > 0, "1 or more")
			for i, record := range records {
				check.Equal(c, "a record's offset", record.Offset, int64(i))
			}
		},
	},
	check.Case{
		Name: "a time finds its record inside a compressed batch",
		Why:  "A broker that looks only at the batch's header replays records from before the time.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			p.Append(stamped(base, 0, 10, 20).Compressed(kit.LZ4))
			wantFound(c, p, base+5, 1, base+10)
		},
	},
)

// variedBatch uses every field of a record, and is long enough to take several blocks of a codec.
func variedBatch() *kit.Batch {
	base := anHourAgo()
	return kit.NewBatch(
		kit.Record{Timestamp: base + 5, Key: []byte("k"), Value: []byte(strings.Repeat(noise(100), 1500))},
		kit.Record{Timestamp: base, Headers: []kmsg.Header{{Key: "h", Value: []byte("1")}}},
		kit.Record{Timestamp: base + 9, Value: []byte("last")},
	)
}

func wantCodecKept(c *check.C, codec int16) {
	p := kit.NewPartition(c)
	wantStored(c, p, variedBatch().Compressed(codec))
	check.Equal(c, "the batch's codec", onlyBatch(c, p).Header.Attributes&kit.CodecMask, codec)
}

// inSnappyFrames compresses a batch as snappy-java does: a magic string, two version numbers, then blocks with their lengths.
func inSnappyFrames(b *kit.Batch) *kit.Batch {
	const blockBytes = 32 << 10
	framed := []byte("\x82SNAPPY\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x01")
	for plain := range slices.Chunk(b.Header.Records, blockBytes) {
		block := (&kit.Batch{Header: kmsg.RecordBatch{Records: plain}}).Compressed(kit.Snappy).Header.Records
		framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(block))), block...)
	}
	b.Header.Records = framed
	b.Header.Attributes |= kit.Snappy
	return b
}
