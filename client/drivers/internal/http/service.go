package http

import (
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
)

// service is one subscription's consumers, as a load balancer would know them
// if it learned of every crash at once.
type service struct {
	name       string
	unanswered atomic.Int64

	mu sync.Mutex
	// routes has one for each destination.
	routes []route
}

type route struct {
	consumers []*url.URL
	turn      int
}

func newService(name string, destinations int) *service {
	return &service{name: name, routes: make([]route, destinations)}
}

func (s *service) add(destination int32, at *url.URL) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[destination].consumers = append(s.routes[destination].consumers, at)
}

func (s *service) remove(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.routes {
		s.routes[i].consumers = slices.DeleteFunc(s.routes[i].consumers, func(at *url.URL) bool { return at.Host == host })
	}
}

// next returns nil if no consumer is up.
func (s *service) next(destination int32) *url.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.routes[destination]
	if len(r.consumers) == 0 {
		return nil
	}
	r.turn = (r.turn + 1) % len(r.consumers)
	return r.consumers[r.turn]
}

func (s *service) lists(destination int32, at *url.URL) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.routes[destination].consumers, at)
}
