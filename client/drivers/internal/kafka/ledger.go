package kafka

import (
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ledger turns settlements, which come in any order, into offsets that are safe
// to commit. It remembers only what is unsettled, so one slow task costs no memory.
type ledger struct {
	prefetch int
	// autoAck settles a message as it arrives, and holds it until that is committed.
	autoAck bool
	lanes   map[history.Position]*lane
	// waiting[taken:] has arrived and was not handed out.
	waiting []task
	taken   int
	// arrived numbers the tasks from 1. Those up to cleared are behind a commit, under autoAck.
	arrived, cleared uint64
	// held is what was handed out. A receipt is an index here, and its task's number.
	held []task
	free []uint32
	// again lists the receipts that are to be handed out once more.
	again []uint64
}

// lane is one partition, for one spell of owning it.
type lane struct {
	partition history.Position
	// next is the offset after the last that was handed out, or under autoAck that arrived.
	next, stored, floor int64
	gone                bool
}

type task struct {
	client.Delivery
	lane *lane
	// offset is in the lane, where At may be the place that a retry came from.
	offset int64
	// number is zero in a free place of held.
	number uint64
}

func newLedger(q client.Queue) *ledger {
	return &ledger{prefetch: q.Prefetch, autoAck: q.AutoAck, lanes: map[history.Position]*lane{}}
}

func (l *ledger) backlog() int { return len(l.waiting) - l.taken }

// add takes fetched messages. restore is called on those of retry topics, which begin at firstRetry.
func (l *ledger) add(deliveries []client.Delivery, firstRetry int32, restore func(*client.Delivery)) {
	l.waiting, l.taken = slices.Delete(l.waiting, 0, l.taken), 0
	var in *lane
	for i := range deliveries {
		d := &deliveries[i]
		if partition := partitionOf(d.At); in == nil || in.partition != partition {
			if in = l.lanes[partition]; in == nil {
				in = &lane{partition: partition, next: d.At.Offset, stored: d.At.Offset}
				l.lanes[partition] = in
			}
		}
		offset := d.At.Offset
		if l.autoAck {
			in.next = offset + 1
		}
		if d.At.Topic >= firstRetry {
			restore(d)
		}
		l.arrived++
		l.waiting = append(l.waiting, task{Delivery: *d, lane: in, offset: offset, number: l.arrived})
	}
}

func (l *ledger) handOut(into []client.Delivery) (n int) {
	for ; n < len(into) && len(l.again) > 0; l.again = l.again[1:] {
		if t := l.find(l.again[0]); t != nil {
			t.Redeliveries++
			into[n] = t.Delivery
			n++
		}
	}
	for ; n < len(into) && l.backlog() > 0; n, l.taken = n+1, l.taken+1 {
		t := &l.waiting[l.taken]
		if l.autoAck && t.number > l.cleared || len(l.held)-len(l.free) == l.prefetch {
			break
		}
		if !l.autoAck {
			l.hold(t)
		}
		into[n] = t.Delivery
	}
	return n
}

func (l *ledger) hold(t *task) {
	if len(l.free) == 0 {
		l.free, l.held = append(l.free, uint32(len(l.held))), append(l.held, task{})
	}
	place := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	t.Receipt, t.lane.next = t.number<<32|uint64(place), t.offset+1
	l.held[place] = *t
}

// find returns nil for a receipt that is settled.
func (l *ledger) find(receipt uint64) *task {
	if place := int(uint32(receipt)); place < len(l.held) && l.held[place].number != 0 && l.held[place].Receipt == receipt {
		return &l.held[place]
	}
	return nil
}

func (l *ledger) settle(receipts []uint64) {
	for _, receipt := range receipts {
		if t := l.find(receipt); t != nil {
			*t, l.free = task{}, append(l.free, uint32(receipt))
		}
	}
}

func (l *ledger) unsettled() (receipts []uint64) {
	for i := range l.held {
		if l.held[i].number != 0 {
			receipts = append(receipts, l.held[i].Receipt)
		}
	}
	return receipts
}

// progress is a commit to make.
type progress struct {
	next    []history.Position
	arrived uint64
}

// due returns the first unsettled offset of each partition where that has moved.
func (l *ledger) due() progress {
	for _, in := range l.lanes {
		in.floor = in.next
	}
	for i := range l.held {
		if t := &l.held[i]; t.number != 0 {
			t.lane.floor = min(t.lane.floor, t.offset)
		}
	}
	p := progress{arrived: l.arrived}
	for at, in := range l.lanes {
		if at.Offset = in.floor; in.floor != in.stored {
			p.next = append(p.next, at)
		}
	}
	return p
}

// committed takes what due returned, with no drop in between.
func (l *ledger) committed(p progress) {
	l.cleared = p.arrived
	for _, at := range p.next {
		l.lanes[partitionOf(at)].stored = at.Offset
	}
}

// drop forgets partitions, whose next owner reads all that is not committed.
func (l *ledger) drop(partitions []history.Position) {
	for _, p := range partitions {
		if in := l.lanes[partitionOf(p)]; in != nil {
			in.gone = true
			delete(l.lanes, in.partition)
		}
	}
	kept := slices.DeleteFunc(l.waiting[l.taken:], func(t task) bool { return t.lane.gone && (!l.autoAck || t.number > l.cleared) })
	l.waiting = l.waiting[:l.taken+len(kept)]
}
