package seglog

import (
	"github.com/brokerlab/brokerlab/broker/internal/producer"
)

// FirstUnstable returns where the oldest transaction begins that is open, or whose
// marker Settle has not passed. It is math.MaxInt64 if there is none.
func (l *Log) FirstUnstable() int64 { return l.firstUnstable.Load() }

// Settle takes the high watermark, and reports whether that moved FirstUnstable.
func (l *Log) Settle(highWatermark int64) (moved bool) {
	if l.firstUnstable.Load() >= highWatermark {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers.Settle(highWatermark)
	return l.publishUnstable()
}

// publishUnstable needs mu.
func (l *Log) publishUnstable() (moved bool) {
	first := l.producers.FirstUnstable()
	if moved = first != l.firstUnstable.Load(); moved {
		l.firstUnstable.Store(first)
	}
	return moved
}

// Expect is called before a transactional batch is verified. It returns the log's
// end, and whether the producer has a transaction open there in that epoch.
func (l *Log) Expect(producerID int64, epoch int16, sequence int32, nowMillis int64) (end int64, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers.Expect(producerID, epoch, sequence, nowMillis)
	return l.end.Load(), l.producers.InTransaction(producerID, epoch)
}

// Producers lists the producers that the log remembers.
func (l *Log) Producers() []producer.Description {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.producers.Describe()
}
