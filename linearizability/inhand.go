package linearizability

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// inHand finds the unprocessed messages that a consumer held when it crashed,
// lost their partition or failed to commit. Consumers may work out of order, so
// one is taken to hold a message until it reads another a whole aftermath later.
type inHand struct {
	effects   *effectCheck
	guarantee history.Guarantee
	held      table[uint32, []holding]
	// dropped is by view.
	dropped []idSet
}

type holding struct {
	msg   history.MessageID
	place viewPartition
	since time.Duration
}

func newInHand(effects *effectCheck, g history.Guarantee) *inHand {
	return &inHand{effects: effects, guarantee: g, dropped: make([]idSet, len(effects.views))}
}

func (h *inHand) follow(process uint32, e *history.Event) {
	if e.Kind == history.Read {
		held, _ := h.held.at(process)
		for len(*held) > 0 && (*held)[0].since+aftermath < e.At {
			*held = (*held)[1:]
		}
		if e.Outcome == history.OK && h.effects.views[e.View].lost.has(e.Msg) {
			*held = append(*held, holding{e.Msg, viewPartitionOf(e), e.At})
		}
	} else if cause := mishapOf(e); cause != 0 && slices.Contains(h.guarantee.Unless, cause) {
		held, _ := h.held.at(process)
		*held = slices.DeleteFunc(*held, func(m holding) bool {
			if e.Kind == history.Revoked && m.place != viewPartitionOf(e) {
				return false
			}
			h.dropped[m.place.view].add(m.msg)
			return true
		})
	}
}

// explains reports whether a mishap took the message in every view that never processed it.
func (h *inHand) explains(msg history.MessageID) bool {
	for i := range h.dropped {
		if h.effects.views[i].lost.has(msg) && !h.dropped[i].has(msg) {
			return false
		}
	}
	return true
}
