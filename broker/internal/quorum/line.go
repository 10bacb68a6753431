package quorum

import "slices"

const (
	patienceTicks        = 3
	maxPatienceDoublings = 4
)

// line holds the nodes whose proposals came too late, in the log's order. The
// others let them go first, or else the leader, whose proposals have the
// shortest way, would always win. It is a courtesy: nothing breaks if the
// nodes disagree about it.
type line struct {
	waiting  []place
	lastSeen map[int32]uint64 // a proposal that was sent twice has not lost the second time
}

type place struct {
	node      int32
	ticksLeft int // at the head of the line, after which the node is taken for dead
}

func (l *line) note(p proposal, won bool) {
	if l.lastSeen[p.Node] == p.ID {
		return
	}
	if l.lastSeen == nil {
		l.lastSeen = map[int32]uint64{}
	}
	l.lastSeen[p.Node] = p.ID
	if won || len(p.Records) == 0 {
		l.leave(p.Node)
		return
	}
	// A node that keeps losing is far away or slow, and is given longer.
	loser := place{p.Node, patienceTicks << min(p.Losses, maxPatienceDoublings)}
	if i := l.find(p.Node); i >= 0 {
		l.waiting[i] = loser
	} else {
		l.waiting = append(l.waiting, loser)
	}
}

func (l *line) find(node int32) int {
	return slices.IndexFunc(l.waiting, func(p place) bool { return p.node == node })
}

func (l *line) leave(node int32) (wasIn bool) {
	i := l.find(node)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return i >= 0
}

func (l *line) admits(node int32) bool { return len(l.waiting) == 0 || l.waiting[0].node == node }

func (l *line) tick() {
	if len(l.waiting) > 0 {
		if l.waiting[0].ticksLeft--; l.waiting[0].ticksLeft == 0 {
			l.leave(l.waiting[0].node)
		}
	}
}

func (l *line) disband() { l.waiting = nil }
