package linearizability

import (
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

// neighbours is how many appends on each side of a violation are drawn with it.
const neighbours = 4

// logModel checks that each partition behaved as one log: that every append
// took effect at an instant between its send and the first sign of it, in the
// order of the read-back. Appends that were acknowledged without an offset are
// left out, which can hide a violation but never make one up.
//
// A linear sweep decides this for the whole partition. Porcupine decides it
// again, by search and sharing no logic with the sweep, for single windows.
type logModel struct {
	found   *findings
	sampler sampler

	partition partitionID
	// latest is the append, among those so far in this partition, that began last.
	latest    placedAppend
	hasLatest bool
	appends   []placedAppend
}

type placedAppend struct {
	model.Append
	msg    history.MessageID
	offset int64
}

// check takes a partition's windows in ascending order.
func (m *logModel) check(start history.Position, window []entry) {
	if partitionOf(start) != m.partition {
		m.partition, m.hasLatest = partitionOf(start), false
	}
	m.appends = m.appends[:0]
	for i := range window {
		if at := &window[i]; at.timed {
			span := model.Span{From: at.began, To: at.acked}
			m.appends = append(m.appends, placedAppend{model.Append{Span: span, Read: at.firstRead}, at.msg, start.Offset + int64(i)})
		}
	}
	if len(m.appends) == 0 {
		return
	}
	m.found.checking(NotLinearizable)
	suspect := m.sweep()
	if disputed := m.sampler.offer(len(m.appends), suspect, func() *model.Window { return m.window(m.appends) }); disputed != nil {
		m.found.disputed(NotLinearizable, disputed, m.sampler.timeout, m.found.say("the %d offsets from %v", len(window), start))
	}
}

func (m *logModel) sweep() (violated bool) {
	for i := range m.appends {
		a := &m.appends[i]
		if !m.hasLatest || a.From > m.latest.From {
			m.latest, m.hasLatest = *a, true
		}
		if min(a.To, a.Read) < m.latest.From {
			violated = true
			m.blame(i)
		}
	}
	return violated
}

func (m *logModel) blame(i int) {
	a := m.appends[i]
	m.found.add(NotLinearizable, func() occurrence {
		pos := history.Position{Topic: m.partition.topic, Partition: m.partition.partition, Offset: a.offset}
		text := m.found.say("Message %v was at %v before %v was sent, yet the log has that one ahead of it, at offset %d.",
			a.msg, pos, m.latest.msg, m.latest.offset)
		if a.offset == m.latest.offset {
			text = m.found.say("Message %v was read at %v before it was sent.", a.msg, pos)
		}
		return occurrence{text: text, messages: []history.MessageID{a.msg, m.latest.msg}}
	})
	m.found.draw(NotLinearizable, m.sampler.timeout, func() *model.Window {
		around := m.appends[max(i-neighbours, 0):min(i+neighbours+1, len(m.appends))]
		if m.latest.offset < around[0].offset {
			around = slices.Concat([]placedAppend{m.latest}, around)
		}
		return m.window(around)
	})
}

func (m *logModel) window(placed []placedAppend) *model.Window {
	appends := make([]model.Append, len(placed))
	for i := range placed {
		appends[i] = placed[i].Append
	}
	return model.Log(appends, func(i int) string { return m.found.say("%v at offset %d", placed[i].msg, placed[i].offset) })
}
