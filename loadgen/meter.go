package loadgen

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/impact"
)

type metric int

const (
	publish metric = iota
	endToEnd
	publishFromSend
	generatorLag
	metrics
)

// maxLatency is where histograms end. A longer latency is counted as this.
const maxLatency = time.Hour

// newHistogram holds nanoseconds, to three digits and no finer than a microsecond.
func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(int64(time.Microsecond), int64(maxLatency), 3)
}

// histograms has one histogram for each metric.
type histograms [metrics]*hdrhistogram.Histogram

func newHistograms() (h histograms) {
	for m := range h {
		h[m] = newHistogram()
	}
	return h
}

func (h histograms) merge(from histograms) {
	for m := range h {
		// Nothing is dropped between histograms of one range.
		h[m].Merge(from[m])
	}
}

func (h histograms) reset() {
	for m := range h {
		if h[m].TotalCount() > 0 {
			h[m].Reset()
		}
	}
}

// latencies keeps apart the messages that were due in the warm-up, whenever they arrive.
type latencies struct{ warm, measured histograms }

func newLatencies() latencies { return latencies{newHistograms(), newHistograms()} }

// tally counts from the start of the run.
type tally struct {
	sent, acked, failed, received int64
	// These count only what was observed during the measured phase.
	ackedInPhase, ackedBytesInPhase, receivedInPhase int64
}

func (t *tally) add(o tally) {
	t.sent += o.sent
	t.acked += o.acked
	t.failed += o.failed
	t.received += o.received
	t.ackedInPhase += o.ackedInPhase
	t.ackedBytesInPhase += o.ackedBytesInPhase
	t.receivedInPhase += o.receivedInPhase
}

// meterShard is shared by some of the clients: histograms for each would take
// too much memory, and one lock for all too much time.
type meterShard struct {
	clock *clock
	// senders is complete before the load begins.
	senders []*sender

	mu         sync.Mutex
	tally      tally
	current    latencies
	trace      *impact.Recorder
	written    tallier
	partitions partitionWrites
	// backlog is nil unless one is built.
	backlog *backlogLatencies
}

type lagSample struct{ due, lag time.Duration }

func (s *meterShard) record(m metric, due, latency time.Duration) {
	h := s.current.measured[m]
	if due < s.clock.warmup {
		h = s.current.warm[m]
	}
	recordIn(h, latency)
}

func recordIn(h *hdrhistogram.Histogram, latency time.Duration) {
	_ = h.RecordValue(int64(min(max(latency, 0), maxLatency))) // It is in range.
}

// sent takes no lag from a flat-out run, which has no schedule to lag behind.
func (s *meterShard) sent(samples []lagSample, paced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.sent += int64(len(samples))
	if paced {
		for _, sample := range samples {
			s.record(generatorLag, sample.due, sample.lag)
		}
	}
}

// completion is the outcome of a send, and when that was known.
type completion struct {
	timing
	at      history.Position
	now     time.Duration
	outcome history.Outcome
}

// completed takes the outcomes of sends. Inside a transaction one shows only
// whether the partition takes writes, and the commit decides the rest.
func (s *meterShard) completed(all []completion, inTransaction bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range all {
		c := &all[i]
		if c.outcome == history.OK {
			s.trace.Wrote(c.at.Topic, c.at.Partition, c.due, c.now)
			if c.due >= s.clock.warmup {
				s.partitions.add(c.at, c.now-c.due)
			}
		} else {
			s.trace.Failed(c.at.Topic, c.at.Partition, c.due)
		}
		if !inTransaction {
			s.conclude(c.timing, c.outcome, c.now)
		}
	}
}

// collect has the senders hand over their completions. It must not hold the lock, which comes after theirs.
func (s *meterShard) collect() {
	for _, sender := range s.senders {
		sender.handOver()
	}
}

// ended takes the outcome of a transaction.
func (s *meterShard) ended(held []timing, outcome history.Outcome, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range held {
		s.conclude(t, outcome, now)
	}
}

// abandoned takes a send that was outstanding when its producer was closed.
func (s *meterShard) abandoned(at history.Position, due time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trace.Failed(at.Topic, at.Partition, due)
}

func (s *meterShard) conclude(t timing, outcome history.Outcome, now time.Duration) {
	if outcome != history.OK {
		s.tally.failed++
		return
	}
	s.tally.acked++
	if s.clock.measuring(now) {
		s.tally.ackedInPhase++
		s.tally.ackedBytesInPhase += int64(t.bytes)
	}
	if s.backlog != nil {
		s.backlog.record(t.due, now-t.due)
	}
	s.record(publish, t.due, now-t.due)
	s.record(publishFromSend, t.due, now-t.began)
	s.trace.Published(t.due, now)
	s.written.add(t.due)
}

func (s *meterShard) received(dues []time.Duration, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.received += int64(len(dues))
	if s.clock.measuring(now) {
		s.tally.receivedInPhase += int64(len(dues))
	}
	for _, due := range dues {
		s.record(endToEnd, due, now-due)
		s.trace.Delivered(due, now)
	}
}

// swap trades empty histograms for the shard's, so that merging holds no lock.
func (s *meterShard) swap(empty latencies) (latencies, tally) {
	s.collect()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written.flush()
	full := s.current
	s.current = empty
	return full, s.tally
}

type meter []*meterShard

func newMeter(c *clock, w *Workload, shards int, trace *impact.Trace, written *dueCounts) meter {
	m := make(meter, shards)
	for i := range m {
		m[i] = &meterShard{clock: c, current: newLatencies(), trace: trace.NewRecorder(), written: tallier{counts: written}, partitions: newPartitionWrites(w)}
	}
	return m
}

func (m meter) shard(client int) *meterShard { return m[client%len(m)] }

// flushWritten brings the backlogs up to date.
func (m meter) flushWritten() {
	for _, s := range m {
		s.collect()
		s.mu.Lock()
		s.written.flush()
		s.mu.Unlock()
	}
}

func (m meter) tally() (t tally) {
	for _, s := range m {
		s.collect()
		s.mu.Lock()
		t.add(s.tally)
		s.mu.Unlock()
	}
	return t
}
