package liveness

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

func TestWhoIsGone(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	first, second := controller.Life{ID: 2, Epoch: 1}, controller.Life{ID: 2, Epoch: 2}
	register := func(w *watch, life controller.Life, now int64) { w.track([]controller.Broker{{Life: life}}, at(now)) }
	for name, tc := range map[string]struct {
		// each is called every second, before the check.
		each   func(w *watch, now int64)
		goneAt int64
	}{
		"silent":                  {func(*watch, int64) {}, 5},
		"heard":                   {func(w *watch, now int64) { w.heard(first, at(now)) }, -1},
		"heard in another life":   {func(w *watch, now int64) { w.heard(second, at(now)) }, 5},
		"refused":                 {func(w *watch, now int64) { w.refused(2, at(now)) }, 1},
		"already fenced":          {func(w *watch, now int64) { w.track([]controller.Broker{{Life: first, Fenced: true}}, at(now)) }, -1},
		"refused before its life": {func(w *watch, _ int64) { register(w, second, 1); w.refused(2, at(0)) }, 6},
		"this node stood still":   {func(w *watch, now int64) { w.checked = at(now - 3) }, -1},
	} {
		w := &watch{session: 4 * time.Second, checked: at(0), signs: map[int32]*sign{}}
		register(w, first, 0)
		goneAt := int64(-1)
		for now := int64(1); now < 20 && goneAt < 0; now++ {
			if tc.each(w, now); len(w.gone(at(now))) > 0 {
				goneAt = now
			}
		}
		if goneAt != tc.goneAt {
			t.Errorf("%s: gone at %d, want %d", name, goneAt, tc.goneAt)
		}
	}
}
