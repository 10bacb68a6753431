package transactions

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const readCommitted = 1

// The kinds of marker, as a control record's key has them.
const (
	abortMarker  = 0
	commitMarker = 1
)

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

func committedRequest(p *kit.Partition, offset int64) *kmsg.FetchRequest {
	request := p.FetchRequest(offset)
	request.IsolationLevel = readCommitted
	return request
}

func fetchCommitted(c *check.C, p *kit.Partition, offset int64) kmsg.FetchResponseTopicPartition {
	answer := p.Fetch(committedRequest(p, offset), check.From(4))
	c.OK(answer.ErrorCode)
	return answer
}

// awaitSettled waits until every transaction that wrote to the partition has its marker there.
func awaitSettled(c *check.C, p *kit.Partition) {
	c.Eventually(func() {
		answer := fetchCommitted(c, p, p.End())
		check.Equal(c, "the last stable offset, beside the high watermark", answer.LastStableOffset, answer.HighWatermark)
	})
}

// markerKind reads a control batch's one key, which is a version and then the kind.
func markerKind(c *check.C, b kit.Batch) uint16 {
	key := check.One(c, "records in a marker", b.Records).Key
	check.Equal(c, "the length of a marker's key", len(key), 4)
	return binary.BigEndian.Uint16(key[2:])
}

// visible returns what a read_committed consumer delivers of one reply. It drops a
// producer's batches from the start of a listed transaction to the next abort marker.
func visible(c *check.C, answer kmsg.FetchResponseTopicPartition) (values []string) {
	ahead := slices.SortedFunc(slices.Values(answer.AbortedTransactions), func(a, b abortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	dropping := map[int64]bool{}
	for _, b := range kit.Decode(c, answer.RecordBatches) {
		for ; len(ahead) > 0 && ahead[0].FirstOffset <= lastOffset(b); ahead = ahead[1:] {
			dropping[ahead[0].ProducerID] = true
		}
		switch {
		case b.Header.Attributes&kit.Control != 0:
			if markerKind(c, b) == abortMarker {
				delete(dropping, b.Header.ProducerID)
			}
		case b.Header.Attributes&kit.Transactional == 0 || !dropping[b.Header.ProducerID]:
			values = append(values, kit.ValuesOf([]kit.Batch{b})...)
		}
	}
	return values
}

func lastOffset(b kit.Batch) int64 { return b.Header.FirstOffset + int64(b.Header.LastOffsetDelta) }

// consume returns what a read_committed consumer delivers, from this request's offset to the last stable one.
func consume(c *check.C, p *kit.Partition, request *kmsg.FetchRequest) (values []string) {
	position := &request.Topics[0].Partitions[0].FetchOffset
	for {
		answer := p.Fetch(request, check.From(4))
		c.OK(answer.ErrorCode)
		batches := kit.Decode(c, answer.RecordBatches)
		if len(batches) == 0 {
			return values
		}
		next := lastOffset(batches[len(batches)-1]) + 1
		check.That(c, "the offset after the fetched batches", next, next > *position, "above the one asked for")
		values, *position = append(values, visible(c, answer)...), next
	}
}

// wantVisible fails the case unless a read_committed consumer that starts at an offset now delivers exactly these values.
func wantVisible(c *check.C, p *kit.Partition, from int64, values ...string) {
	check.EqualList(c, "what a read_committed consumer delivers", consume(c, p, committedRequest(p, from)), values)
}

// wantCommitted is wantVisible for the whole log, once its transactions have all ended.
func wantCommitted(c *check.C, p *kit.Partition, values ...string) {
	awaitSettled(c, p)
	wantVisible(c, p, 0, values...)
}

// wantStableOffset waits until no transaction has an offset pending for the partition, and checks what is left.
func wantStableOffset(c *check.C, g *groupkit.Group, p *kit.Partition, offset int64) {
	var committed groupkit.Committed
	c.Eventually(func() {
		committed = g.FetchStable(p)
		c.OK(committed.ErrorCode)
	})
	check.Equal(c, "the committed offset", committed.Offset, offset)
}
