package group

import (
	"container/heap"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// timer is part of what it times. The zero timer is stopped.
type timer struct {
	fire func(*coordinator.Step)
	at   time.Time
	// place is one more than the index in the heap, or 0.
	place int
}

// timers is a heap of those that run, so finding what is due costs nothing for what is not.
type timers []*timer

func (h *timers) set(t *timer, at time.Time) {
	if t.at = at; t.place == 0 {
		heap.Push(h, t)
	} else {
		heap.Fix(h, t.place-1)
	}
}

func (h *timers) setNoLater(t *timer, at time.Time) {
	if t.place == 0 || at.Before(t.at) {
		h.set(t, at)
	}
}

func (h *timers) stop(t *timer) {
	if t.place != 0 {
		heap.Remove(h, t.place-1)
	}
}

func (h *timers) next() time.Time {
	if len(*h) == 0 {
		return time.Time{}
	}
	return (*h)[0].at
}

// takeDue stops and returns the earliest timer that is due, or nil.
func (h *timers) takeDue(now time.Time) *timer {
	if len(*h) == 0 || (*h)[0].at.After(now) {
		return nil
	}
	return heap.Pop(h).(*timer)
}

func (h *timers) Len() int           { return len(*h) }
func (h *timers) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *timers) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].place, all[j].place = i+1, j+1
}

func (h *timers) Push(added any) {
	t := added.(*timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timers) Pop() any {
	all, last := *h, len(*h)-1
	t := all[last]
	all[last], t.place, *h = nil, 0, all[:last]
	return t
}
