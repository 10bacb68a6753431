package partition

import (
	"slices"
	"sync/atomic"
)

// Watcher lets a long poll sleep until its partitions together have enough new
// bytes. An append costs it one addition, however many partitions it watches.
// It may wake early, but never late. One goroutine uses it at a time.
type Watcher struct {
	arrived, wanted atomic.Int64
	ready           chan struct{}
	watched         []*Partition
}

// watch is what a partition tells of its news.
type watch = Watcher

// NewWatcher returns a Watcher that can serve one poll after another.
func NewWatcher() *Watcher { return &Watcher{ready: make(chan struct{}, 1)} }

// Watch adds a partition whose high watermark the caller last saw at seen.
func (w *Watcher) Watch(p *Partition, seen int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Bounds().HighWatermark != seen || p.Err() != nil {
		w.wake()
	}
	// A request that lists a partition many times must not slow its appends.
	if !slices.Contains(p.watches, w) {
		p.watches = append(p.watches, w)
		w.watched = append(w.watched, p)
	}
}

// Ready returns a channel that yields once the given number of bytes have
// become visible since the last Recount, or a partition has changed its role.
func (w *Watcher) Ready(bytes int64) <-chan struct{} {
	w.wanted.Store(bytes)
	if w.arrived.Load() >= bytes {
		w.wake()
	}
	return w.ready
}

// Recount forgets the bytes that have arrived. Call it before reading them.
func (w *Watcher) Recount() { w.arrived.Store(0) }

// Stop stops watching, and leaves w as new.
func (w *Watcher) Stop() {
	for _, p := range w.watched {
		p.mu.Lock()
		i := slices.Index(p.watches, w)
		p.watches = slices.Delete(p.watches, i, i+1)
		p.mu.Unlock()
	}
	clear(w.watched)
	w.watched = w.watched[:0]
	w.Recount()
	select {
	case <-w.ready:
	default:
	}
}

func (w *watch) credit(bytes int64) {
	if w.arrived.Add(bytes) >= w.wanted.Load() {
		w.wake()
	}
}

func (w *Watcher) wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// wakeWatchers has every long poll read again. It needs mu.
func (p *Partition) wakeWatchers() {
	for _, w := range p.watches {
		w.wake()
	}
}
