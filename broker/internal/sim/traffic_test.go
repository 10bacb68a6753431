package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	maxInFlight = 5
	backOff     = 40 * time.Millisecond
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// producer writes to one partition, at the newest leader that it has heard of.
type producer struct {
	*cluster
	ledger *ledger
	random *rand.Rand
	pace   time.Duration

	leader *client // nil after any failure
	epoch  int32
	sent   int
}

func (p *producer) findLeader() bool {
	if p.leader == nil {
		asked := p.client(pick(p.random, p.ids...))
		defer asked.close()
		if id, epoch, err := asked.leader(p.ledger.partition); err == nil && epoch >= p.epoch {
			p.leader, p.epoch = p.client(id), epoch
		}
	}
	return p.leader != nil
}

func (p *producer) hangUp() {
	if p.leader != nil {
		p.leader.close()
		p.leader = nil
	}
}

func (p *producer) nextValues(prefix string) []string {
	values := make([]string, 1+p.random.IntN(3))
	for i := range values {
		p.sent++
		values[i] = fmt.Sprintf("%s%05d", prefix, p.sent)
	}
	return values
}

// rest is sometimes long, since an idle partition has corners of its own.
func (p *producer) rest() time.Duration {
	if p.leader == nil {
		return backOff
	}
	if p.random.IntN(25) == 0 {
		return 10 * p.pace
	}
	return time.Duration(p.random.Int64N(int64(2 * p.pace)))
}

// writeLoosely uses acks=1 and never retries. Its records make tails that diverge.
func (p *producer) writeLoosely(ctx context.Context) {
	defer p.hangUp()
	for peer.Pause(ctx, p.rest()) {
		if p.findLeader() {
			if _, err := p.leader.produce(topic, p.ledger.partition, 1, batchOf(p.nextValues("one-")...)); err != nil {
				p.hangUp()
			}
		}
	}
}

// session is an idempotent producer's id and its unacknowledged batches.
type session struct {
	id       int64
	sequence int32 // of the first pending batch
	pending  [][]string
}

// writeSafely uses acks=all and retries each batch until it is acknowledged. It
// returns after a new batch has been, once finish is closed.
func (p *producer) writeSafely(ctx context.Context, finish <-chan struct{}) {
	defer p.hangUp()
	var s *session
	for last := false; peer.Pause(ctx, p.rest()); {
		if !p.findLeader() {
			continue
		}
		if s == nil {
			id, err := p.leader.producerID()
			if err != nil {
				p.hangUp()
				continue
			}
			s = &session{id: id}
		}
		if len(s.pending) == 0 {
			select {
			case <-finish:
				last = true
			default:
			}
			for range pick(p.random, 1, 1, 2, maxInFlight) {
				s.pending = append(s.pending, p.nextValues(orderedPrefix))
			}
		}
		err := p.flush(s)
		if err == nil && last {
			return
		} else if err != nil {
			p.hangUp()
		}
		// Within the promise only a deposed leader sees a gap, and the retry finds another.
		if errors.Is(err, kerr.OutOfOrderSequenceNumber) && p.partition(p.ledger.partition).excuse != "" {
			s = nil
		}
	}
}

func (p *producer) flush(s *session) error {
	for len(s.pending) > 0 {
		window := s.pending
		if p.leader.conn == nil || s.sequence == 0 {
			// A leader that does not know the producer believes any sequence, so one batch goes first.
			window = window[:1]
		}
		sequence := s.sequence
		for _, values := range window {
			if err := p.leader.send(produceRequest(topic, p.ledger.partition, acksAll, batchtest.From(s.id, 0, sequence, batchOf(values...)))); err != nil {
				return err
			}
			sequence += int32(len(values))
		}
		for _, values := range window {
			offset, err := p.leader.produced()
			if err != nil {
				return err
			}
			p.ledger.sawAck(p.leader.id, offset, values)
			s.pending, s.sequence = s.pending[1:], s.sequence+int32(len(values))
		}
	}
	return nil
}

// consume reads all that one node shows as committed, as leader or follower,
// and reads it all again after a lost connection. A change of role ends a poll,
// so the probe that follows meets a new leader in its first moments.
func (c *cluster) consume(ctx context.Context, id int32, ledgers []*ledger) {
	node, witness := c.client(id), fmt.Sprint("a consumer of node ", id)
	defer node.close()
	offsets := map[int32]int64{}
	for rest := time.Duration(0); peer.Pause(ctx, rest); {
		for _, l := range ledgers {
			if node.conn == nil && slices.Contains(c.partition(l.partition).Replicas, id) {
				offsets[l.partition] = 0
			}
		}
		if len(offsets) == 0 {
			return
		}
		results, err := node.fetch(offsets)
		if rest = 5 * backOff; err != nil {
			continue
		}
		ends, _ := node.ends(len(ledgers))
		for _, end := range ends {
			if end.ErrorCode == 0 {
				ledgers[end.Partition].sawEnd(end.LeaderEpoch, end.Offset)
			}
		}
		rest = backOff
		for _, result := range results {
			l, from := ledgers[result.Partition], offsets[result.Partition]
			records := recordsIn(result.RecordBatches, from)
			if l.saw(witness, records); len(records) > 0 && (records[0].offset != from || records[len(records)-1].offset != from+int64(len(records))-1) {
				c.t.Errorf("skipped: node %d answered a fetch from offset %d with %v", id, from, records)
			}
			offsets[l.partition] += int64(len(records))
			if result.ErrorCode == kerr.OffsetOutOfRange.Code {
				// A follower tells nobody where it starts.
				l.mu.Lock()
				offsets[l.partition] = l.deletedBelow
				l.mu.Unlock()
			}
			if result.ErrorCode != 0 {
				rest = 3 * backOff
			}
		}
	}
}
