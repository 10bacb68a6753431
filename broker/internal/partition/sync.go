package partition

import (
	"math"
	"time"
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
	p.announce()
	p.tellLeader()
	p.tidyIfGrown()
	p.syncing = err == nil && p.log.SyncedOffset() < min(p.syncWanted, p.log.EndOffset())
	return p.syncing
}

// syncAsConfigured applies flush.messages and flush.ms to a log that has reached
// offset, and reports whether it has to be synced that far before anyone is told. It needs mu.
func (p *Partition) syncAsConfigured(offset int64) bool {
	if p.owesSync(offset) {
		p.requestSync(offset)
		return true
	}
	p.scheduleSync()
	return false
}

func (p *Partition) owesSync(offset int64) bool {
	return offset-p.log.SyncedOffset() >= p.config().FlushMessages
}

// scheduleSync sees to it that nothing stays unsynced for longer than flush.ms. It needs mu.
func (p *Partition) scheduleSync() {
	if p.syncTimer != nil || p.config().FlushMillis > int64(math.MaxInt64/time.Millisecond) {
		return
	}
	p.syncTimer = time.AfterFunc(time.Duration(p.config().FlushMillis)*time.Millisecond, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.syncTimer = nil
		if p.Err() == nil {
			p.requestSync(p.log.EndOffset())
		}
	})
}
