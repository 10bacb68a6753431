package nats

import "sync"

// mailbox hands items to one goroutine in batches, and never blocks. Its users
// bound what they put in: by the sends outstanding, or by what they asked the server for.
type mailbox[T any] struct {
	mu    sync.Mutex
	items []T
	// filled has a value after a put.
	filled chan struct{}
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{filled: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	first := len(m.items) == 1
	m.mu.Unlock()
	if first {
		select {
		case m.filled <- struct{}{}:
		default:
		}
	}
}

// take empties the mailbox, and keeps the storage of the last batch for the next.
func (m *mailbox[T]) take(last []T) []T {
	clear(last)
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = last[:0]
	return items
}
