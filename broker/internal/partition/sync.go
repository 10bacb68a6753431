package partition

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// requestSync has the log synced up to offset. One goroutine syncs for all
// writers: those who append during a sync share the next one. It needs mu.
func (p *Partition) requestSync(offset int64) {
	p.syncWanted = max(p.syncWanted, offset)
	if !p.syncing {
		p.syncing = true
		p.set.background.Go(func() {
			for p.syncOnce() {
			}
		})
	}
}

func (p *Partition) syncOnce() (again bool) {
	p.set.syncSlots <- struct{}{}
	err := p.log.Sync()
	<-p.set.syncSlots

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		_ = p.explainLocked(err) // waiters learn of it through Err
	}
	// Before the acknowledgements, so that a producer can read what it wrote.
	p.advanceHighWatermark()
	p.announceSync()
	p.syncing = err == nil && p.log.SyncedOffset() < p.syncWanted
	return p.syncing
}

// announceSync needs mu.
func (p *Partition) announceSync() {
	if p.syncEnded != nil {
		close(p.syncEnded)
		p.syncEnded = nil
	}
}

// scheduleSync sees to it that nothing stays unsynced for longer than flush.ms. It needs mu.
func (p *Partition) scheduleSync() {
	if p.syncTimer != nil || p.config.FlushMillis > int64(math.MaxInt64/time.Millisecond) {
		return
	}
	p.syncTimer = time.AfterFunc(time.Duration(p.config.FlushMillis)*time.Millisecond, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.syncTimer = nil
		if p.Err() == nil {
			p.requestSync(p.log.EndOffset())
		}
	})
}

// AwaitSync waits until the records below a Receipt's SyncOffset are durable and visible.
func (p *Partition) AwaitSync(ctx context.Context, offset int64) error {
	for {
		ended, err := p.nextSync(offset)
		if ended == nil {
			return err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return kerr.RequestTimedOut
		}
	}
}

// nextSync returns nil if there is nothing more to wait for.
func (p *Partition) nextSync(offset int64) (<-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.log.SyncedOffset() >= offset {
		// A checkpoint may have done the sync, and it moves no watermark.
		p.advanceHighWatermark()
		return nil, nil
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	if p.syncEnded == nil {
		p.syncEnded = make(chan struct{})
	}
	return p.syncEnded, nil
}
