package chaos

import "sync"

// hold is a way in which faults keep a node out of service.
type hold uint8

const (
	down hold = iota
	frozen
	cutOff
	holdKinds
)

// holds counts the faults on each node, so that where they overlap only the last to heal brings it back.
type holds struct {
	mu     sync.Mutex
	counts map[string][holdKinds]int
}

// take reports whether the node was up, and had no such hold.
func (h *holds) take(node string, kind hold) (first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.counts == nil {
		h.counts = map[string][holdKinds]int{}
	}
	counts := h.counts[node]
	first = counts[kind] == 0 && counts[down] == 0
	counts[kind]++
	h.counts[node] = counts
	return first
}

// release reports whether that was the node's last such hold.
func (h *holds) release(node string, kind hold) (last bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	counts := h.counts[node]
	counts[kind]--
	h.counts[node] = counts
	return counts[kind] == 0
}

// free returns those of the nodes that no fault holds.
func (h *holds) free(nodes []string) (free []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, node := range nodes {
		if h.counts[node] == [holdKinds]int{} {
			free = append(free, node)
		}
	}
	return free
}
