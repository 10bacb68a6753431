package partition

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Watcher lets a long poll sleep until its partitions together have enough new
// bytes. An append costs it one addition, however many partitions it watches.
// It may wake early, but never late. One goroutine uses it at a time.
type Watcher struct {
	arrived, wanted atomic.Int64
	ready           chan struct{}
	// passing has the watches that end at Stop, and beyond its length those to reuse.
	passing []*watch

	mu    sync.Mutex // taken under a partition's
	news  []*watch
	spare []*watch // the memory for the next news
}

// watch is what a partition tells of its news.
type watch struct {
	watcher   *Watcher
	partition *Partition
	onNews    func()      // nil unless the watch is a standing one
	listed    atomic.Bool // in the watcher's news
}

// NewWatcher returns a Watcher that can serve one poll after another.
func NewWatcher() *Watcher { return &Watcher{ready: make(chan struct{}, 1)} }

// Watch adds, until Stop, a partition whose high watermark the caller last saw at seen.
func (w *Watcher) Watch(p *Partition, seen int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Bounds().HighWatermark != seen || p.Err() != nil {
		w.wake()
	}
	// A request that lists a partition many times must not slow its appends.
	if slices.ContainsFunc(p.watches, func(other *watch) bool { return other.watcher == w }) {
		return
	}
	last := len(w.passing)
	if w.passing = slices.Grow(w.passing, 1)[:last+1]; w.passing[last] == nil {
		w.passing[last] = &watch{watcher: w}
	}
	w.passing[last].partition = p
	p.watches = append(p.watches, w.passing[last])
}

// Standing is a watch that lasts from one poll to the next. The zero Standing watches nothing.
type Standing struct{ watch *watch }

// Stand adds a partition until the watch is cancelled. Recount calls onNews if
// the partition's bounds or role may have changed since the Recount before.
func (w *Watcher) Stand(p *Partition, onNews func()) Standing {
	standing := &watch{watcher: w, partition: p, onNews: onNews}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches = append(p.watches, standing)
	return Standing{standing}
}

// Cancel ends the watch, which may still report news from before.
func (s Standing) Cancel() {
	if s.watch != nil {
		s.watch.end()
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

// Recount forgets what has happened, and reports it to the standing watches.
// Call it before reading the partitions.
func (w *Watcher) Recount() {
	w.arrived.Store(0)
	select {
	case <-w.ready:
	default:
	}
	w.mu.Lock()
	news := w.news
	w.news = w.spare
	w.mu.Unlock()
	for _, standing := range news {
		standing.listed.Store(false)
		standing.onNews()
	}
	clear(news)
	w.spare = news[:0]
}

// Stop ends the watches that Watch began.
func (w *Watcher) Stop() {
	for _, passing := range w.passing {
		passing.end()
	}
	w.passing = w.passing[:0]
	w.Recount()
}

func (w *Watcher) wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (w *watch) end() {
	p := w.partition
	w.partition = nil
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.watches, w)
	p.watches = slices.Delete(p.watches, i, i+1)
}

// list comes before any wake-up, so that whoever wakes finds the news.
func (w *watch) list() {
	if w.onNews != nil && !w.listed.Swap(true) {
		w.watcher.mu.Lock()
		defer w.watcher.mu.Unlock()
		w.watcher.news = append(w.watcher.news, w)
	}
}

func (w *watch) credit(bytes int64) {
	w.list()
	if w.watcher.arrived.Add(bytes) >= w.watcher.wanted.Load() {
		w.watcher.wake()
	}
}

// wakeWatchers has every long poll read again. It needs mu.
func (p *Partition) wakeWatchers() {
	for _, w := range p.watches {
		w.list()
		w.watcher.wake()
	}
}
