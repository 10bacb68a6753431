package records

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// rememberedBatches is how many requests an idempotent producer may have in flight.
const rememberedBatches = 5

var idempotenceCases = check.InArea("idempotence",
	check.Case{
		Name: "each new producer gets an id of its own and epoch 0, whichever broker it asks",
		Why:  "Two producers with one id would have their batches dropped as each other's retries.",
		Run: func(c *check.C) {
			given := map[int64]bool{}
			for _, broker := range c.Brokers() {
				for range 3 {
					reply := initProducer(c, broker, kmsg.NewPtrInitProducerIDRequest())
					check.That(c, "the producer id", reply.ProducerID, reply.ProducerID >= 0 && !given[reply.ProducerID], "a new one, of 0 or more")
					check.Equal(c, "the epoch", reply.ProducerEpoch, 0)
					given[reply.ProducerID] = true
				}
			}
		},
	},
	check.Case{
		Name: "a producer that presents its id without a transactional id gets a new one",
		Why:  "A producer does this to recover from an error, and then starts its sequences again from 0.",
		Run: func(c *check.C) {
			request := kmsg.NewPtrInitProducerIDRequest()
			request.ProducerID, request.ProducerEpoch = kit.NewProducer(c)
			reply := initProducer(c, c.Live()[0], request, check.From(3))
			check.That(c, "the producer id", reply.ProducerID, reply.ProducerID >= 0 && reply.ProducerID != request.ProducerID, "a new one")
			check.Equal(c, "the epoch", reply.ProducerEpoch, 0)
		},
	},
	check.Case{
		Name: "sequences count records, and are stored with the producer's id and epoch",
		Why:  "A producer advances by the size of each batch, and a new leader rebuilds its state from the log.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			wantAppendedAt(c, p, w.batch(0, "a", "b", "c"), 0)
			wantAppendedAt(c, p, w.batch(3, "d"), 3)
			stored := check.One(c, "batches", p.Read(3)).Header
			check.Equal(c, "the batch's producer id", stored.ProducerID, w.id)
			check.Equal(c, "the batch's producer epoch", stored.ProducerEpoch, w.epoch)
			check.Equal(c, "the batch's sequence", stored.FirstSequence, 3)
		},
	},
	check.Case{
		Name: "a batch retried on a new connection is acknowledged at its first offset and stored once",
		Why:  "A producer that lost its connection cannot know whether the batch arrived.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "before")
			b := newProducer(c).batch(0, "a", "b")
			wantAppendedAt(c, p, b, 1)
			p.Append(kit.Values("between"))
			p.Conn().Close()
			wantAppendedAt(c, p, b, 1)
			p.WantValues("before", "a", "b", "between")
		},
	},
	check.Case{
		Name: "each of the last five batches is recognised when retried",
		Why:  "A producer has up to five requests in flight, and sends them all again after a disconnect.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			sent := w.appendRun(p, rememberedBatches+2)
			for i := len(sent) - rememberedBatches; i < len(sent); i++ {
				wantAppendedAt(c, p, sent[i], int64(i))
			}
			wantAppendedAt(c, p, w.batch(int32(len(sent)), "next"), int64(len(sent)))
		},
	},
	check.Case{
		Name: "a retry from long before the last five batches is not stored again",
		Why:  "A request that was delayed in the network must not become a duplicate.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			sent := newProducer(c).appendRun(p, 30)
			wantRefused(c, p, sent[0].Bytes(), kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber)
		},
	},
	check.Case{
		Name: "a retry that races its original is stored once",
		Why:  "The first request may still be on its way when the producer times out and sends it on another connection.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			conns := []*check.Conn{c.Dial(p.Leader), c.Dial(p.Leader), c.Dial(p.Leader)}
			const rounds = 10
			for sequence := range int32(rounds) {
				request := p.ProduceRequest(w.batch(sequence, "a").Bytes())
				var pending []*check.Pending[*kmsg.ProduceResponse]
				for _, conn := range conns {
					pending = append(pending, check.Send(conn, request))
				}
				for _, sent := range pending {
					answer := kit.Produced(c, sent.Reply())
					c.OK(answer.ErrorCode)
					check.Equal(c, "the base offset", answer.BaseOffset, int64(sequence))
				}
			}
			check.Equal(c, "the end offset", p.End(), rounds)
		},
	},
	check.Case{
		Name: "a gap in the sequence is refused until it is filled",
		Why:  "When one batch in flight fails, those behind it must wait or the order is lost.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			p.Append(w.batch(0, "a"))
			wantRefused(c, p, w.batch(2, "c").Bytes(), kerr.OutOfOrderSequenceNumber)
			p.Append(w.batch(1, "b"))
			p.Append(w.batch(2, "c"))
			p.WantValues("a", "b", "c")
		},
	},
	check.Case{
		Name: "a batch that only overlaps an earlier one is out of order",
		Why:  "Acknowledging it as a retry would lose its new records, and storing it would repeat the old.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			p.Append(w.batch(0, "a", "b"))
			wantRefused(c, p, w.batch(0, "a", "b", "c").Bytes(), kerr.OutOfOrderSequenceNumber)
			wantRefused(c, p, w.batch(1, "b", "c").Bytes(), kerr.OutOfOrderSequenceNumber)
		},
	},
	check.Case{
		Name: "a refused batch does not use up its sequence",
		Why:  "A producer splits a batch that is too large, and sends the pieces from the same sequence.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c, "max.message.bytes=1000"), newProducer(c)
			half := noise(600)
			p.Append(w.batch(0, "a"))
			wantRefused(c, p, w.batch(1, half, half).Bytes(), kerr.MessageTooLarge)
			wantAppendedAt(c, p, w.batch(1, half), 1)
			wantAppendedAt(c, p, w.batch(2, half), 2)
		},
	},
	check.Case{
		Name: "each producer has a sequence of its own in each partition",
		Why:  "Every producer starts every partition at 0, and none of those batches is a retry.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			producers := []producer{newProducer(c), newProducer(c)}
			for sequence := range int32(2) {
				for i, w := range producers {
					offset := 2*int64(sequence) + int64(i)
					wantAppendedAt(c, first, w.batch(sequence, "a"), offset)
					wantAppendedAt(c, second, w.batch(sequence, "a"), offset)
				}
			}
		},
	},
	check.Case{
		Name: "a producer that the partition does not know may start at any sequence",
		Why:  "A producer whose state has expired goes on from where it was.",
		Run: func(c *check.C) {
			p, w := kit.Filled(c, "before"), newProducer(c)
			wantAppendedAt(c, p, w.batch(41, "a"), 1)
			wantRefused(c, p, w.batch(43, "c").Bytes(), kerr.OutOfOrderSequenceNumber)
			wantAppendedAt(c, p, w.batch(42, "b"), 2)
		},
	},
	check.Case{
		Name: "a higher epoch must start at sequence 0, and is then no retry of the old one",
		Why:  "The Java producer raises its own epoch after a failed batch, and numbers from 0 again.",
		Run: func(c *check.C) {
			p, w := kit.NewPartition(c), newProducer(c)
			p.Append(w.batch(0, "a"))
			w.epoch++
			wantRefused(c, p, w.batch(1, "b").Bytes(), kerr.OutOfOrderSequenceNumber)
			wantAppendedAt(c, p, w.batch(0, "b"), 1)
			p.WantValues("a", "b")
		},
	},
	check.Case{
		Name: "a lower epoch is refused",
		Why:  "A request from before the producer raised its epoch must not land after the newer ones.",
		Run: func(c *check.C) {
			p, old := kit.NewPartition(c), newProducer(c)
			p.Append(old.batch(0, "a"))
			p.Append(producer{old.id, old.epoch + 1}.batch(0, "b"))
			wantRefused(c, p, old.batch(1, "late").Bytes(), kerr.InvalidProducerEpoch)
		},
	},
	check.Case{
		Name: "the sequence wraps to 0 after its greatest value, between batches or inside one",
		Why:  "A busy producer gets there in hours, and must not be stopped by it.",
		Run: func(c *check.C) {
			p, between, inside := kit.Filled(c, "before"), newProducer(c), newProducer(c)
			wantAppendedAt(c, p, between.batch(math.MaxInt32, "a"), 1)
			wantAppendedAt(c, p, between.batch(0, "b"), 2)
			straddling := inside.batch(math.MaxInt32-1, "c", "d", "e")
			wantAppendedAt(c, p, straddling, 3)
			wantAppendedAt(c, p, inside.batch(1, "f"), 6)
			wantAppendedAt(c, p, straddling, 3)
		},
	},
	check.Case{
		Name: "a batch with a producer id and no sequence is refused",
		Why:  "Its retries could not be recognised, though the producer would believe that they were.",
		Run: func(c *check.C) {
			wantRefused(c, kit.NewPartition(c), newProducer(c).batch(-1, "a").Bytes(), kerr.InvalidRecord)
		},
	},
)

// producer is an idempotent producer. The case chooses its sequences.
type producer struct {
	id    int64
	epoch int16
}

func newProducer(c *check.C) producer {
	id, epoch := kit.NewProducer(c)
	return producer{id, epoch}
}

func (w producer) batch(sequence int32, values ...string) *kit.Batch {
	return kit.Values(values...).From(w.id, w.epoch, sequence)
}

// appendRun appends batches of one record from sequence 0, and returns them.
func (w producer) appendRun(p *kit.Partition, batches int32) (sent []*kit.Batch) {
	for sequence := range batches {
		sent = append(sent, w.batch(sequence, "v"))
		p.Append(sent[sequence])
	}
	return sent
}

func initProducer(c *check.C, broker int32, request *kmsg.InitProducerIDRequest, versions ...check.Versions) (reply *kmsg.InitProducerIDResponse) {
	c.OK(kit.UntilLoaded(c, func() int16 {
		reply = check.Do(c.Conn(broker), request, versions...)
		return reply.ErrorCode
	}))
	return reply
}
