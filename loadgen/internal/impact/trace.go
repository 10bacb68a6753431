// Package impact owns what faults cost a load: the time without writes, the time
// to recover and the worst latency. It traces the whole run, in bounded memory,
// so that nobody need say when a fault came until afterwards.
package impact

import (
	"math"
	"sync/atomic"
	"time"
)

// maxSlots keeps due times to a millisecond for 17 minutes, and to 4 ms for an hour.
const maxSlots = 1 << 20

// Shape is the load to be traced.
type Shape struct {
	Topics, Partitions int
	// Longest is the latest that a message can be due.
	Longest time.Duration
	// Scheduled counts the messages that are due before a time. It is nil flat out.
	Scheduled func(time.Duration) int64
	// Uneven means that the rate differs from second to second, so that no latency is the usual one.
	Uneven bool
	// Deliveries is how many each acknowledged message is owed, or zero if that varies.
	Deliveries    int
	ProducersOnly bool
}

// Trace is what became of a run's messages, by when they were due.
type Trace struct {
	shape Shape
	width time.Duration
	slots []slot
	// streams has one for each partition, and then one for all.
	streams   []stream
	recorders []*Recorder
}

// The legs of a message's way.
const (
	publish = iota
	endToEnd
	legs
)

// slot sums up the messages that were due in one width of time.
type slot struct {
	worstUS, arrived [legs]atomic.Uint32
}

// NewTrace takes at most 16 MiB, and 32 bytes a partition.
func NewTrace(shape Shape) *Trace {
	width := (shape.Longest / maxSlots).Truncate(time.Millisecond) + time.Millisecond
	return &Trace{
		shape: shape, width: width, slots: make([]slot, shape.Longest/width+1),
		streams: make([]stream, shape.Topics*shape.Partitions+1),
	}
}

// Recorder adds to a trace without locking or allocating. Each takes one call
// at a time, and any number of them may work side by side.
type Recorder struct {
	trace *Trace
	// runs gather the messages of one slot, which mostly come together.
	runs     [legs]run
	gaps     []gap
	shortest time.Duration
}

type run struct {
	from, to, worst time.Duration
	arrived         uint32
}

// NewRecorder must be called before any recorder is used.
func (t *Trace) NewRecorder() *Recorder {
	r := &Recorder{trace: t, gaps: make([]gap, 0, max(minGaps, gapsPerPartition*len(t.streams))), shortest: shortestGap}
	t.recorders = append(t.recorders, r)
	return r
}

// Published notes that a message counts as acknowledged.
func (r *Recorder) Published(due, now time.Duration) { r.arrive(publish, due, now) }

// Delivered notes the end of a message's way.
func (r *Recorder) Delivered(due, now time.Duration) { r.arrive(endToEnd, due, now) }

// Wrote notes that a partition took a message. One that is out of range counts only towards the whole.
func (r *Recorder) Wrote(topic, partition int32, due, now time.Duration) {
	if i := r.trace.streamOf(topic, partition); i >= 0 {
		r.acknowledge(i, due, now)
	}
	r.acknowledge(len(r.trace.streams)-1, due, now)
}

// Failed notes a send that failed or was given up. Its wait lasts until the next write.
func (r *Recorder) Failed(topic, partition int32, due time.Duration) {
	if i := r.trace.streamOf(topic, partition); i >= 0 {
		r.fail(i, due)
	}
	r.fail(len(r.trace.streams)-1, due)
}

func (t *Trace) streamOf(topic, partition int32) int {
	if topic < 0 || int(topic) >= t.shape.Topics || partition < 0 || int(partition) >= t.shape.Partitions {
		return -1
	}
	return int(topic)*t.shape.Partitions + int(partition)
}

func (r *Recorder) arrive(leg int, due, now time.Duration) {
	current := &r.runs[leg]
	if due < current.from || due >= current.to {
		r.flush(leg)
		current.from = due.Truncate(r.trace.width)
		current.to = current.from + r.trace.width
	}
	current.arrived++
	current.worst = max(current.worst, now-due)
}

func (r *Recorder) flush(leg int) {
	current := &r.runs[leg]
	if i := current.from / r.trace.width; current.arrived > 0 && i >= 0 && int64(i) < int64(len(r.trace.slots)) {
		s, us := &r.trace.slots[i], uint32(min(current.worst.Microseconds(), math.MaxUint32))
		s.arrived[leg].Add(current.arrived)
		for was := s.worstUS[leg].Load(); was < us && !s.worstUS[leg].CompareAndSwap(was, us); {
			was = s.worstUS[leg].Load()
		}
	}
	*current = run{}
}
