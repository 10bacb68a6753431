package replica

import "sync"

// mailbox collects things that need attention, each once, in the order they came.
type mailbox[T comparable] struct {
	ready chan struct{}

	mu     sync.Mutex
	queue  []T
	queued map[T]bool
	// expected means that somebody will take without being told to.
	expected bool
}

func newMailbox[T comparable]() *mailbox[T] {
	return &mailbox[T]{ready: make(chan struct{}, 1), queued: map[T]bool{}}
}

// add never blocks.
func (m *mailbox[T]) add(item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.queued[item] {
		m.queued[item], m.queue = true, append(m.queue, item)
		if !m.expected {
			signal(m.ready)
		}
	}
}

// expect is a promise to take soon. Until then, nobody is woken.
func (m *mailbox[T]) expect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expected = true
}

// take trades the last list that it returned for the next.
func (m *mailbox[T]) take(spent []T) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.queue
	m.expected = false
	for _, item := range items {
		delete(m.queued, item)
	}
	clear(spent)
	m.queue = spent[:0]
	select {
	case <-m.ready:
	default:
	}
	return items
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
