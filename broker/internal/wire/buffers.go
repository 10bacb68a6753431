package wire

import (
	"context"
	"math/bits"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	maxOrdinaryFrameBytes = 4 << 20
	budgetBytes           = 256 << 20
)

// Buffers lends memory for the frames that outgrow their connection's own
// buffer, and makes readers wait when too much is lent. Huge frames have their
// own budget, so that a few peers who announce one and stall hold up no ordinary request.
type Buffers struct {
	ordinary, huge *semaphore.Weighted
	pools          [32]sync.Pool // by the logarithm of the size
}

// NewBuffers returns Buffers that can lend for frames of up to maxFrameBytes.
func NewBuffers(maxFrameBytes int) *Buffers {
	return &Buffers{
		ordinary: semaphore.NewWeighted(budgetBytes),
		huge:     semaphore.NewWeighted(max(budgetBytes, int64(1)<<sizeClass(maxFrameBytes))),
	}
}

func sizeClass(size int) int { return bits.Len(uint(size - 1)) }

func (b *Buffers) budget(class int) *semaphore.Weighted {
	if 1<<class > maxOrdinaryFrameBytes {
		return b.huge
	}
	return b.ordinary
}

func (b *Buffers) borrow(ctx context.Context, size int) (*[]byte, error) {
	class := sizeClass(size)
	if err := b.budget(class).Acquire(ctx, 1<<class); err != nil {
		return nil, err
	}
	if buffer, ok := b.pools[class].Get().(*[]byte); ok {
		return buffer, nil
	}
	return new(make([]byte, 1<<class)), nil
}

func (b *Buffers) giveBack(buffer *[]byte) {
	class := sizeClass(len(*buffer))
	b.pools[class].Put(buffer)
	b.budget(class).Release(1 << class)
}
