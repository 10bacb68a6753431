package loadgen

import (
	"math/bits"
	"math/rand/v2"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/loadgen/internal/bank"
)

// composer makes one sender's bodies where they differ in size.
type composer struct {
	workload *Workload
	pool     []byte
	// next is where in the pool the next body starts.
	next   int
	random *rand.Rand
	// spare holds buffers by the power of two that they fit. Were each slot to
	// keep its largest, a rare large size would come to take the memory of all.
	spare [bits.UintSize][][]byte
}

// newComposer returns nil where every message has one size.
func newComposer(w *Workload, p *payloads, sender int) *composer {
	if !w.sizesVary() {
		return nil
	}
	const stream = 1 << 32 // apart from the keys'
	return &composer{workload: w, pool: p.pool, next: sender * (poolBytes / MaxClients), random: rand.New(rand.NewPCG(w.Seed, stream+uint64(sender)))}
}

func (w *Workload) sizesVary() bool { return w.Sizes != nil || w.Replay != nil }

// sizeSpan is of whole values.
func (w *Workload) sizeSpan() shape.Span {
	switch {
	case w.Service != nil:
		return w.Service.Inputs.Span
	case w.Replay != nil:
		lines := w.Replay.Span
		return shape.Span{Least: stampBytes + lines.Least, Mean: stampBytes + lines.Mean, Most: stampBytes + lines.Most}
	case w.Sizes != nil:
		return w.Sizes.Span()
	default:
		return shape.Span{Least: w.SizeBytes, Mean: w.SizeBytes, Most: w.SizeBytes}
	}
}

// compose trades a value that is done with for that of the run's send with this index, which has yet to be stamped.
func (c *composer) compose(old []byte, index uint64) []byte {
	w := c.workload
	if w.Replay != nil {
		line := w.Replay.Line(w.Turns.inWhole(index))
		value := c.resize(old, stampBytes+len(line))
		copy(value[stampBytes:], line)
		return value
	}
	value := c.resize(old, w.Sizes.Draw(c.random))
	random := randomBytes(len(value), w.Compressibility)
	copy(value[stampBytes:], c.pool[c.next:][:random])
	clear(value[stampBytes+random:])
	c.next = (c.next + random) % poolBytes
	return value
}

func (c *composer) resize(old []byte, size int) []byte {
	if old != nil {
		class := bits.Len(uint(cap(old) - 1))
		c.spare[class] = append(c.spare[class], old)
	}
	class := bits.Len(uint(size - 1))
	last := len(c.spare[class]) - 1
	if last < 0 {
		return make([]byte, size, 1<<class)
	}
	value := c.spare[class][last]
	c.spare[class] = c.spare[class][:last]
	return value[:size]
}

// keyFor returns a key's number, or 0 for none.
func (s *sender) keyFor(round uint64, role int) uint64 {
	switch keys := uint64(s.workload.Keys); {
	case keys == 0:
		return 0
	case s.zipf != nil:
		return s.zipf.Draw(s.keys)
	case s.workload.RandomKeys:
		return 1 + s.keys.Uint64N(keys)
	default:
		return 1 + (round+uint64(role))%keys
	}
}

func (s *sender) compose(slot *slot, m *client.Message, round uint64, role int) {
	if inputs := s.payloads.inputs; inputs != nil {
		keyNumber := s.keyFor(round, role)
		inputs.add(slot.id, keyNumber, slot.due)
		input := inputs.message(slot.value, slot.id, keyNumber)
		slot.key, slot.value, m.Headers = input.Key, input.Value, input.Headers
	} else if pipeline := s.workload.Pipeline; pipeline != nil {
		transfer := bank.NewTransfer(slot.id, pipeline.Accounts, s.keys)
		if s.workload.replays() {
			slot.key = appendKey(slot.key[:0], accountKey(transfer.From))
		}
		s.fill(slot, round, role)
		transfer.Put(slot.value[stampBytes:])
		seal(slot.value, slot.key)
	} else {
		if keyNumber := s.keyFor(round, role); keyNumber != 0 {
			slot.key = appendKey(slot.key[:0], keyNumber)
		}
		s.fill(slot, round, role)
	}
	m.Key, m.Value = slot.key, slot.value
}

func (s *sender) fill(slot *slot, round uint64, role int) {
	if s.composer == nil {
		s.payloads.fill(slot.value, slot.key, slot.id, slot.due)
		return
	}
	slot.value = s.composer.compose(slot.value, round*uint64(s.share.total)+uint64(role))
	s.payloads.stamp(slot.value, slot.key, slot.id, slot.due)
}
