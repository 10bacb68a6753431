package liveness

import (
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// watch decides which brokers are gone. It has no I/O or clock. Every node
// keeps one, so that a newly elected controller need not start its timers afresh.
type watch struct {
	session time.Duration
	checked time.Time
	// signs has an entry for each other broker that is not fenced.
	signs map[int32]*sign
}

type sign struct {
	life controller.Life
	// last is the latest moment at which the life is known to have gone on.
	last time.Time
	dead bool
}

// track follows the metadata. To have registered, or to have come back, is a sign of life.
func (w *watch) track(others []controller.Broker, now time.Time) {
	for _, b := range others {
		if s := w.signs[b.ID]; b.Fenced {
			delete(w.signs, b.ID)
		} else if s == nil || s.life != b.Life {
			w.signs[b.ID] = &sign{life: b.Life, last: now}
		}
	}
}

func (w *watch) heard(life controller.Life, now time.Time) {
	if s := w.signs[life.ID]; s != nil && s.life == life {
		s.last, s.dead = now, false
	}
}

// refused notes that nothing listened at a broker's address, in an attempt that
// began at the given time. That ends only a life that was known before.
func (w *watch) refused(broker int32, began time.Time) {
	if s := w.signs[broker]; s != nil && !began.Before(s.last) {
		s.dead = true
	}
}

// gone is called several times a session. After a longer gap this node has
// stood still itself, and the others' silence means nothing.
func (w *watch) gone(now time.Time) (gone []controller.Life) {
	stoodStill := now.Sub(w.checked) > w.session/2
	w.checked = now
	for _, s := range w.signs {
		if stoodStill {
			s.last = now
		}
		if s.dead || now.Sub(s.last) > w.session {
			gone = append(gone, s.life)
		}
	}
	return gone
}

// responsive counts the other brokers that have shown life of late.
func (w *watch) responsive(now time.Time) (n int) {
	for _, s := range w.signs {
		if !s.dead && now.Sub(s.last) <= w.session {
			n++
		}
	}
	return n
}
