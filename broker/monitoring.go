package broker

import (
	"log/slog"

	"github.com/brokerlab/brokerlab/broker/internal/metrics"
	"github.com/brokerlab/brokerlab/broker/internal/node"
)

// monitoring does nothing unless the broker has an address for metrics.
type monitoring struct {
	addr   string
	server *metrics.Server
}

func startMonitoring(address string, logger *slog.Logger) (monitoring, error) {
	if address == "" {
		return monitoring{}, nil
	}
	listener, err := listen(address)
	if err != nil {
		return monitoring{}, err
	}
	warnIfOpen(listener, "a login: whoever reaches this port can read the names of topics and groups", logger)
	logger.Info("serving metrics", "address", listener.Addr().String())
	return monitoring{listener.Addr().String(), metrics.Start(listener, logger)}, nil
}

func (m monitoring) watch(nodes []*node.Node) {
	if m.server != nil {
		m.server.Watch(nodes)
	}
}

func (m monitoring) drain() {
	if m.server != nil {
		m.server.Drain()
	}
}

func (m monitoring) close() {
	if m.server != nil {
		m.server.Close()
	}
}

// MetricsAddr returns the HOST:PORT on which the broker serves metrics, or "" if it serves none.
func (b *Broker) MetricsAddr() string { return b.monitoring.addr }
