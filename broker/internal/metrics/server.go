// Package metrics owns what a broker tells its operators over HTTP: Prometheus
// metrics, health and readiness. It reads what the nodes count anyway, when it
// is asked, so it adds nothing to the path of a request.
package metrics

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/brokerlab/brokerlab/broker/internal/node"
)

const (
	maxConnections = 32
	maxScrapes     = 4
	maxHeaderBytes = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second
)

// Server answers from before the nodes start until it is closed.
type Server struct {
	http      http.Server
	served    chan struct{}
	registry  *prometheus.Registry
	nodes     atomic.Pointer[[]*node.Node] // nil until they serve
	stopping  atomic.Bool
	collector switchable
}

// Start takes over the listener.
func Start(listener net.Listener, logger *slog.Logger) *Server {
	s := &Server{served: make(chan struct{}), registry: prometheus.NewRegistry()}
	s.registry.MustRegister(&s.collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorLog: errorLog}))
	routes.Handle("GET /healthz", probe(s.healthy))
	routes.Handle("GET /readyz", probe(s.ready))
	// An idle connection is closed after ReadTimeout too, so that none keeps a probe out for long.
	s.http = http.Server{Handler: routes, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, MaxHeaderBytes: maxHeaderBytes, ErrorLog: errorLog}
	go func() {
		defer close(s.served)
		_ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) // it ends with Close
	}()
	return s
}

// Watch takes the nodes of this process when all of them serve, or nil when they no longer do.
func (s *Server) Watch(nodes []*node.Node) {
	if nodes == nil {
		s.collector.Store(nil)
		s.nodes.Store(nil)
		return
	}
	s.collector.Store(newCollector(nodes))
	s.nodes.Store(&nodes)
}

// Drain ends readiness for good.
func (s *Server) Drain() { s.stopping.Store(true) }

// Close closes the listener and every connection.
func (s *Server) Close() {
	_ = s.http.Close()
	<-s.served
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// healthy holds while a node recovers or waits for its peers, since a restart would not help it.
func (s *Server) healthy() error {
	if nodes := s.nodes.Load(); nodes != nil {
		for _, n := range *nodes {
			select {
			case <-n.Done():
				return fmt.Errorf("node %d has stopped", n.ID())
			default:
			}
		}
	}
	return nil
}

func (s *Server) ready() error {
	nodes := s.nodes.Load()
	switch {
	case s.stopping.Load():
		return errors.New("stopping")
	case nodes == nil:
		return errors.New("recovering, or waiting for the other nodes or for room on the disk")
	}
	for _, n := range *nodes {
		if err := n.Ready(); err != nil {
			return fmt.Errorf("node %d: %w", n.ID(), err)
		}
	}
	return nil
}
