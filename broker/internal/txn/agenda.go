package txn

import (
	"container/heap"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// agenda is a heap of the ids that have something due, the soonest first.
type agenda []*entry

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].due.Before(a[j].due) }

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].place, a[j].place = i, j
}

func (a *agenda) Push(item any) {
	e := item.(*entry)
	e.place = len(*a)
	*a = append(*a, e)
}

func (a *agenda) Pop() any {
	last := len(*a) - 1
	e := (*a)[last]
	(*a)[last], *a, e.place = nil, (*a)[:last], -1
	return e
}

// schedule gives an id its place in the agenda.
func (m *Machine) schedule(step *coordinator.Step, e *entry) {
	// The time may be from another node's clock, and one that is ahead must not lengthen the wait.
	after := func(sinceMillis, millis int64) time.Time {
		return step.Now.Add(settings.Millis(max(millis-max(step.WallMillis-sinceMillis, 0), 0)))
	}
	switch {
	case e.Phase == ongoing:
		e.due = after(e.StartMillis, int64(e.TimeoutMillis))
	case !e.Ending():
		e.due = after(e.UpdatedMillis, m.limits.IDExpiryMillis)
	case len(e.held) > 0:
		e.due = e.held[0].until
	default:
		if e.place >= 0 {
			heap.Remove(&m.agenda, e.place)
		}
		return
	}
	if e.place < 0 {
		heap.Push(&m.agenda, e)
	} else {
		heap.Fix(&m.agenda, e.place)
	}
}
