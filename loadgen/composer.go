package loadgen

import (
	"math/bits"
	"math/rand/v2"

	"github.com/brokerlab/brokerlab/internal/shape"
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
