package seglog

import "slices"

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

type epochStart struct {
	epoch  int32
	offset int64
}

// epochHistory lists where each leader's writes begin. Epochs and offsets both rise.
type epochHistory []epochStart

func (h *epochHistory) observe(epoch int32, offset int64) {
	if n := len(*h); n == 0 || epoch > (*h)[n-1].epoch {
		*h = append(*h, epochStart{epoch, offset})
	}
}

func (h *epochHistory) trim(startOffset int64) {
	for len(*h) > 1 && (*h)[1].offset <= startOffset {
		*h = (*h)[1:]
	}
	if len(*h) > 0 {
		(*h)[0].offset = max((*h)[0].offset, startOffset)
	}
}

func (h *epochHistory) truncate(endOffset int64) {
	*h = slices.DeleteFunc(*h, func(e epochStart) bool { return e.offset >= endOffset })
}

// EpochEnd is a leader epoch and the offset that follows its last record.
type EpochEnd struct {
	Epoch int32
	End   int64
}

// Epochs returns the known epochs, oldest first. The last ends at the log's end.
func (l *Log) Epochs() []EpochEnd {
	l.mu.Lock()
	defer l.mu.Unlock()
	ends := make([]EpochEnd, len(l.epochs))
	end := l.end.Load()
	for i, e := range slices.Backward(l.epochs) {
		ends[i], end = EpochEnd{e.epoch, end}, e.offset
	}
	return ends
}

// Tip returns the last epoch, or NoEpoch, and the end offset, as of one moment.
func (l *Log) Tip() (lastEpoch int32, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.epochs) == 0 {
		return NoEpoch, l.end.Load()
	}
	return l.epochs[len(l.epochs)-1].epoch, l.end.Load()
}

// EpochAt returns the epoch of the leader that wrote offset, or NoEpoch.
func (l *Log) EpochAt(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range slices.Backward(l.epochs) {
		if e.offset <= offset {
			return e.epoch
		}
	}
	return NoEpoch
}

// EndOfEpoch returns the last epoch up to the given one that wrote anything,
// or the given one if none did, and the offset where later epochs take over.
// Whoever holds records of that epoch past the offset has diverged from this log.
func (l *Log) EndOfEpoch(epoch int32) (found int32, endOffset int64) {
	last, _ := l.LastEpochUpTo(epoch)
	return last.Epoch, last.End
}

// LastEpochUpTo is EndOfEpoch, and also reports whether the log knows of any such epoch.
func (l *Log) LastEpochUpTo(epoch int32) (last EpochEnd, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last = EpochEnd{epoch, l.end.Load()}
	for _, e := range l.epochs {
		if e.epoch > epoch {
			last.End = e.offset
			break
		}
		last.Epoch, known = e.epoch, true
	}
	return last, known
}
