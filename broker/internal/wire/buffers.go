package wire

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const maxOrdinaryFrameBytes = 4 << 20

// Buffers lends a node's connections the memory that they need beyond their own
// small buffers. Readers wait when too much is lent, and writers make do with
// less. Huge frames have half of the readers' budget, so that they hold up no ordinary request.
type Buffers struct {
	ordinary, huge   budget
	maxOrdinaryBytes int64
	pools            [32]sync.Pool // by the logarithm of the size
	freeStages       atomic.Int64
}

type budget struct {
	bytes   int64
	free    *semaphore.Weighted
	waiting atomic.Int32
}

// NewBuffers returns Buffers that lend budgetBytes for requests, and a quarter
// as much for replies. A frame that exceeds its half of the budget has it alone.
func NewBuffers(budgetBytes int64) *Buffers {
	half := max(budgetBytes/2, 1)
	b := &Buffers{
		ordinary: budget{bytes: half, free: semaphore.NewWeighted(half)},
		huge:     budget{bytes: half, free: semaphore.NewWeighted(half)},
		// No ordinary frame takes so much that the others queue behind it.
		maxOrdinaryBytes: min(maxOrdinaryFrameBytes, half/4),
	}
	b.freeStages.Store(budgetBytes / 4 / stageBytes)
	return b
}

func sizeClass(size int) int { return bits.Len(uint(size - 1)) }

// charge returns who pays how much for a frame.
func (b *Buffers) charge(size int) (*budget, int64) {
	bytes := int64(1) << sizeClass(size)
	if bytes > b.maxOrdinaryBytes {
		return &b.huge, min(bytes, b.huge.bytes)
	}
	return &b.ordinary, bytes
}

func (b *Buffers) borrow(ctx context.Context, size int) (*[]byte, error) {
	if from, bytes := b.charge(size); !from.free.TryAcquire(bytes) {
		from.waiting.Add(1)
		defer from.waiting.Add(-1)
		if err := from.free.Acquire(ctx, bytes); err != nil {
			return nil, err
		}
	}
	return b.get(size), nil
}

func (b *Buffers) giveBack(buffer *[]byte) {
	from, bytes := b.charge(len(*buffer))
	b.put(buffer)
	from.free.Release(bytes)
}

// wanted reports whether somebody waits for the memory that a frame of this size holds.
func (b *Buffers) wanted(size int) bool {
	from, _ := b.charge(size)
	return from.waiting.Load() > 0
}

// borrowStage never waits, since a peer that does not read may keep its stage for long.
func (b *Buffers) borrowStage() *[]byte {
	if b.freeStages.Add(-1) >= 0 {
		return b.get(stageBytes)
	}
	b.freeStages.Add(1)
	return b.get(smallStageBytes)
}

func (b *Buffers) giveBackStage(stage *[]byte) {
	if len(*stage) == stageBytes {
		b.freeStages.Add(1)
	}
	b.put(stage)
}

func (b *Buffers) get(size int) *[]byte {
	class := sizeClass(size)
	if buffer, ok := b.pools[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func (b *Buffers) put(buffer *[]byte) { b.pools[sizeClass(len(*buffer))].Put(buffer) }
