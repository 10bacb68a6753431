package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// afterAll is the generation of a read that follows every commit.
const afterAll = math.MaxInt32

// groupLedger is all that the members of one group sent and were told.
type groupLedger struct {
	*journal
	name  string
	seats int

	mu sync.Mutex
	// commits are in the order of sending, and each one's offset is its index.
	commits   []*commitAttempt
	reads     []offsetRead
	newest    int32
	sizes     map[int32]int
	owners    map[[2]int32]int // by generation and partition
	progress  map[int]int32    // the generation that each seat last worked in
	anomalies []string
}

type commitAttempt struct {
	offset     int64
	generation int32
	partitions []byte
	// stale says that some member already knew of a later generation.
	stale          bool
	acked, refused bool
	// sentBeforeAck counts the commits that had been sent when this one was acknowledged.
	sentBeforeAck int64
}

// offsetRead was answered by a coordinator that had reached the generation. A
// deposed one may be behind the newest commits, but not behind earlier generations'.
type offsetRead struct {
	generation, node int32
	partition        byte
	offset           int64
}

func newGroupLedger(j *journal, name string, seats int) *groupLedger {
	return &groupLedger{journal: j, name: name, seats: seats, sizes: map[int32]int{}, owners: map[[2]int32]int{}, progress: map[int]int32{}}
}

// flag needs mu.
func (l *groupLedger) flag(format string, args ...any) {
	const enough = 5
	if len(l.anomalies) < enough {
		l.anomalies = append(l.anomalies, fmt.Sprintf(format, args...))
		l.notef("ANOMALY in %s: %s", l.name, l.anomalies[len(l.anomalies)-1])
	}
}

func (l *groupLedger) sawGeneration(generation, node int32, members []kmsg.JoinGroupResponseMember) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newest = max(l.newest, generation); len(members) == 0 {
		return
	}
	l.notef("  %s: generation %d has %d members, says node %d", l.name, generation, len(members), node)
	if before, known := l.sizes[generation]; known && before != len(members) {
		l.flag("reused: generation %d had %d members, and then %d", generation, before, len(members))
	}
	l.sizes[generation] = len(members)
}

func (l *groupLedger) sawAssignment(generation int32, seat int, partitions []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, partition := range partitions {
		key := [2]int32{generation, int32(partition)}
		if owner, known := l.owners[key]; known && owner != seat {
			l.flag("two owners: generation %d gave partition %d to members %d and %d", generation, partition, owner, seat)
		}
		l.owners[key] = seat
	}
}

func (l *groupLedger) beginCommit(generation int32, partitions []byte) *commitAttempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	attempt := &commitAttempt{offset: int64(len(l.commits)), generation: generation, partitions: partitions, stale: generation >= 0 && generation < l.newest}
	l.commits = append(l.commits, attempt)
	return attempt
}

func (l *groupLedger) endCommit(attempt *commitAttempt, node int32, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	attempt.acked, attempt.refused, attempt.sentBeforeAck = err == nil, fenced(err), int64(len(l.commits))
	if attempt.stale && attempt.acked {
		l.flag("stale: node %d took a commit from generation %d during %d", node, attempt.generation, l.newest)
	} else if attempt.stale && errors.Is(err, kerr.IllegalGeneration) {
		l.took(staleCommit)
	}
}

func (l *groupLedger) sawOffset(read offsetRead) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reads = append(l.reads, read)
}

func (l *groupLedger) sawProgress(seat int, generation int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress[seat] = generation
}

func (l *groupLedger) forgetProgress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.progress)
}

// stable reports whether every member has worked in a generation that has nobody else.
func (l *groupLedger) stable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, generation := range l.progress {
		if generation != l.progress[0] {
			return false
		}
	}
	// A static member may have joined without any leader being shown the list.
	size, known := l.sizes[l.progress[0]]
	return len(l.progress) == l.seats && (!known || size == l.seats)
}

// follows reports whether an acknowledged commit must be later in the log than another, if that is there at all.
func (a *commitAttempt) follows(other *commitAttempt) bool {
	return a.generation > other.generation || other.acked && a.offset >= other.sentBeforeAck
}

func (l *groupLedger) judge() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, read := range l.reads {
		l.took(judgedRead)
		var source *commitAttempt
		if read.offset >= 0 && read.offset < int64(len(l.commits)) {
			source = l.commits[read.offset]
		}
		if read.offset != -1 && (source == nil || source.refused || !slices.Contains(source.partitions, read.partition)) {
			l.flag("invented: %+v, from the commit %+v", read, source)
			continue
		}
		for _, a := range l.commits {
			if a.acked && a.generation < read.generation && slices.Contains(a.partitions, read.partition) && (source == nil || a.follows(source)) {
				l.flag("lost: %+v, from the commit %+v, though %+v was acknowledged", read, source, a)
				break
			}
		}
	}
	return l.anomalies
}
