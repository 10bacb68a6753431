package impact

import (
	"slices"
	"sync/atomic"
	"time"
)

const (
	// tick is how finely acknowledgements are timed, so that most of them write nothing shared.
	tick = 100 * time.Microsecond
	// shortestGap is the shortest that is kept, until a Recorder runs out of room.
	shortestGap = 2 * time.Millisecond
	// A Recorder has room for minGaps, or gapsPerPartition for each if that is more.
	minGaps          = 1 << 14
	gapsPerPartition = 8
	// stragglers is how long after a silence the messages that waited through it are looked out for, at least.
	stragglers = time.Second
)

// stream is the acknowledgements of one partition, or of all together.
type stream struct {
	last atomic.Int64
	// failedSince is one more than the earliest due time of the sends that failed since last, or zero.
	failedSince atomic.Int64
	// quiet is a recent silence. It is a gap only from when a message was waiting,
	// and the one that ends it need not be the one that waited longest.
	quiet atomic.Uint64
	// explained is the time from which quiet is known to be a gap.
	explained atomic.Int64
}

// gap is a time in which a message waited and a stream acknowledged nothing.
type gap struct {
	from, to time.Duration
	stream   int32
	open     bool
}

// A silence is packed into one word, so that its ends are never read apart.
const lengthBits = 28

func pack(from, to time.Duration) uint64 {
	return uint64(to/tick)<<lengthBits | uint64(min(to/tick-from/tick, 1<<lengthBits-1))
}

func unpack(quiet uint64) (from, to time.Duration) {
	to = time.Duration(quiet>>lengthBits) * tick
	return to - time.Duration(quiet&(1<<lengthBits-1))*tick, to
}

func (r *Recorder) acknowledge(index int, due, now time.Duration) {
	s := &r.trace.streams[index]
	if last := time.Duration(s.last.Load()); now-last >= tick && s.last.CompareAndSwap(int64(last), int64(now)) {
		if failed := s.failedSince.Load(); failed != 0 && s.failedSince.CompareAndSwap(failed, 0) {
			due = min(due, time.Duration(failed-1))
		}
		if now-last >= shortestGap {
			since := max(last, due)
			r.keep(gap{from: since, to: now, stream: int32(index)})
			if from, to := unpack(s.quiet.Load()); now-last >= to-from || now-to > max(to-from, stragglers) {
				s.quiet.Store(pack(last, now))
				s.explained.Store(int64(since))
				return
			}
		}
	}
	r.waited(index, due)
}

// waited notes that a message has been waiting since due, which may lengthen a gap that has ended.
func (r *Recorder) waited(index int, due time.Duration) {
	s := &r.trace.streams[index]
	if explained := time.Duration(s.explained.Load()); due < explained {
		if from, to := unpack(s.quiet.Load()); max(from, due)+tick <= explained {
			s.explained.Store(int64(max(from, due)))
			r.keep(gap{from: max(from, due), to: to, stream: int32(index)})
		}
	}
}

func (r *Recorder) fail(index int, due time.Duration) {
	r.waited(index, due)
	since := &r.trace.streams[index].failedSince
	for {
		if was := since.Load(); was != 0 && was <= int64(due) || since.CompareAndSwap(was, int64(due)+1) {
			return
		}
	}
}

// keep makes room by giving up the shortest gaps.
func (r *Recorder) keep(g gap) {
	if g.to-g.from < r.shortest {
		return
	}
	if len(r.gaps) == cap(r.gaps) {
		for len(r.gaps) > cap(r.gaps)*3/4 {
			r.shortest *= 2
			r.gaps = slices.DeleteFunc(r.gaps, func(g gap) bool { return g.to-g.from < r.shortest })
		}
	}
	r.gaps = append(r.gaps, g)
}

// allGaps includes those that never ended, as far as the load's end.
func (t *Trace) allGaps(loadEnd time.Duration) (gaps []gap, shortest time.Duration) {
	for _, r := range t.recorders {
		gaps, shortest = append(gaps, r.gaps...), max(shortest, r.shortest)
	}
	for i := range t.streams {
		if s := &t.streams[i]; s.failedSince.Load() != 0 {
			from := time.Duration(max(s.last.Load(), s.failedSince.Load()-1))
			gaps = append(gaps, gap{from: from, to: loadEnd, stream: int32(i), open: true})
		}
	}
	return slices.DeleteFunc(gaps, func(g gap) bool { return g.to-g.from < shortest }), shortest
}
