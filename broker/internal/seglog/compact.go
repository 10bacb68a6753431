package seglog

import (
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
)

// maxPassProducers bounds a pass's notes on producers. One that is left out may keep an empty batch longer.
const maxPassProducers = 1 << 16

// errInterrupted ends a pass whose log was cut or is closing.
var errInterrupted = errors.New("the compaction was interrupted")

// Compaction says when and how far a log is compacted.
type Compaction struct {
	Inspector *batch.Inspector
	// Limit is the last stable offset. Nothing from there on is touched, or replaces anything.
	Limit int64
	// CopiedTo ends what every replica has. Tombstones and markers past it stay, since a
	// replica that missed one would keep a deleted key, or an open transaction, for good.
	CopiedTo  int64
	NowMillis int64
	// MinDirtyRatio is the share of bytes not yet compacted at which a pass is worth its cost.
	MinDirtyRatio              float64
	MinLagMillis, MaxLagMillis int64
	DeleteRetentionMillis      int64
	// KeyBytes bounds the memory for keys. Records whose keys do not fit wait for the next pass.
	KeyBytes int64
	// Stopped is polled, and ends the pass once it returns true.
	Stopped func() bool
}

// pass is one compaction of a log, from its start.
type pass struct {
	Compaction
	log  *Log
	cuts int64
	// The records between dirtyFrom and dirtyTo replace older ones with their keys.
	dirtyFrom, dirtyTo int64
	// producers says how far each comes among the dirty batches.
	producers map[int64]producer.Latest
	buffer    []byte
}

// Compact runs a pass over the sealed segments if one is due, and reports whether
// it left records for the next for want of memory. Appends, reads and all other
// upkeep go on meanwhile. A crash at any point leaves a log that is compacted in part.
func (l *Log) Compact(c Compaction) (more bool, err error) {
	l.compactMu.Lock()
	defer l.compactMu.Unlock()
	p, err := l.planPass(c)
	if p == nil {
		return false, err
	}
	planned := p.dirtyTo
	if err := p.run(); err != nil && !p.interrupted() {
		return false, fmt.Errorf("compacting %s: %w", l.dir, err)
	}
	return p.dirtyTo < planned && !p.interrupted(), l.Err()
}

// planPass returns nil if no pass is due.
func (l *Log) planPass(c Compaction) (*pass, error) {
	// In the middle of a cut, a roll would make a second segment for the file that the cut begins.
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil || len(l.segments) == 0 {
		return nil, l.down
	}
	if s := l.active(); s.size > 0 && c.overdue(s, s.firstTimestamp) {
		if err := l.roll(); err != nil {
			return nil, err
		}
	}
	from := max(l.cleaning.cleanedTo, l.start.Load())
	p := &pass{Compaction: c, log: l, cuts: l.cuts, dirtyFrom: from, dirtyTo: from, producers: map[int64]producer.Latest{}}
	sealed := l.segments[:len(l.segments)-1]
	clean := min(l.segmentAfter(from), len(sealed))
	dirty, err := l.cleanable(sealed[clean:], &c)
	if err != nil {
		return nil, err
	}
	w := l.cleaning.waiting
	due := w.forMillis > 0 && w.forMillis <= c.NowMillis || w.forCopyTo > 0 && w.forCopyTo <= c.CopiedTo
	if len(dirty) > 0 {
		p.dirtyTo = dirty[len(dirty)-1].next
		first, err := dirty[0].readFirstTimestamp()
		if err != nil {
			return nil, err
		}
		dirtyBytes := float64(sizeOf(dirty))
		due = due || c.overdue(dirty[0], first) || dirtyBytes >= c.MinDirtyRatio*(dirtyBytes+float64(sizeOf(sealed[:clean])))
	}
	if !due {
		return nil, nil
	}
	return p, nil
}

func (c *Compaction) overdue(s *segment, firstTimestamp int64) bool {
	if firstTimestamp < 0 {
		firstTimestamp = s.begunMillis
	}
	return c.NowMillis-firstTimestamp > c.MaxLagMillis
}

// cleanable returns the segments before the first that is unstable or too young. It needs mu.
func (l *Log) cleanable(dirty []*segment, c *Compaction) ([]*segment, error) {
	for i, s := range dirty {
		// The limit may date from before a truncation, and the log's own does not.
		if s.next > min(c.Limit, l.firstUnstable.Load()) {
			return dirty[:i], nil
		}
		if c.MinLagMillis > 0 {
			if latest, err := l.maxTimestamp(s); err != nil || latest > c.NowMillis-c.MinLagMillis {
				return dirty[:i], err
			}
		}
	}
	return dirty, nil
}

func (p *pass) interrupted() bool {
	p.log.mu.Lock()
	cut := p.log.cuts != p.cuts
	p.log.mu.Unlock()
	return cut || p.Stopped()
}

func (p *pass) run() error {
	keys, err := p.mapKeys()
	if err != nil {
		return err
	}
	s := newSieve(p, keys)
	// Oldest first, so that no crash leaves a value and takes the tombstone that deleted it.
	for from := int64(0); ; {
		group, err := p.nextGroup(from)
		if err != nil {
			return err
		}
		if len(group) == 0 {
			break
		}
		switch err := p.rewrite(group, s); {
		case errors.Is(err, errTrimmed):
			s.startOver()
		case err != nil:
			return err
		default:
			from = group[len(group)-1].next
		}
	}
	return p.finish(s.waiting)
}

// mapKeys notes the latest offset of each dirty key, and lowers dirtyTo to the first record that does not fit.
func (p *pass) mapKeys() (*keyMap, error) {
	keys := newKeyMap(p.KeyBytes)
	err := p.walk(p.dirtyFrom, &p.dirtyTo, func(b batch.Batch, aborted bool) error {
		if latest, known := p.producers[b.ProducerID()]; b.ProducerID() >= 0 && (known || len(p.producers) < maxPassProducers) {
			latest.Note(b)
			p.producers[b.ProducerID()] = latest
		}
		if aborted || b.Control() {
			return nil
		}
		return p.Inspector.Records(b, func(r batch.Record) bool {
			if r.Offset >= p.dirtyFrom && r.Key != nil && !keys.put(r.Key, r.Offset) {
				p.dirtyTo = r.Offset
			}
			return r.Offset < p.dirtyTo
		})
	})
	return keys, err
}

// nextGroup returns the segments, from an offset on, that become one. Sealed segments
// change only their indexes, so the caller may read the rest of them without a lock.
func (p *pass) nextGroup(from int64) (group []*segment, err error) {
	l := p.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil || l.cuts != p.cuts {
		return nil, errInterrupted
	}
	var size int64
	for _, s := range l.segments[l.segmentAfter(max(from, l.start.Load())):] {
		if size += s.size; s == l.active() || max(s.base, l.start.Load()) >= p.dirtyTo || len(group) > 0 && size > l.options.SegmentBytes {
			break
		}
		group = append(group, s)
	}
	return group, nil
}

// finish records how far the log is clean.
func (p *pass) finish(w waiting) error {
	l := p.log
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	if p.interrupted() {
		return errInterrupted
	}
	err := l.checkpointNow(func() { l.cleaning.cleanedTo, l.cleaning.waiting = p.dirtyTo, w })
	if err == nil {
		l.forgetAborted()
	}
	return err
}
