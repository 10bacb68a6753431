package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/socket"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// bind opens every port of the given nodes, or none. What it returns lacks only a disk.
func bind(nodes []resolvedNode, logger *slog.Logger) ([]node.Config, error) {
	configs := make([]node.Config, len(nodes))
	// Clients' ports come first, so that a free port for peers cannot turn out to be one of them.
	for i, n := range nodes {
		c := &configs[i]
		*c = node.Config{
			ID: n.id, Settings: n.settings, Logger: logger, Advertised: n.advertised, Peers: n.peers,
			Dial: socket.Dial, Wall: time.Now, Descriptors: vfs.DescriptorLimit() / len(nodes),
		}
		if len(nodes) > 1 {
			c.Logger = logger.With("node", n.id)
		}
		var err error
		if c.Listener, err = listen(n.listen); err != nil {
			unbind(configs...)
			return nil, err
		}
	}
	for i := range configs {
		c := &configs[i]
		if len(c.Peers) <= 1 {
			continue
		}
		var err error
		if c.PeerListener, err = listen(c.Peers[c.ID]); err != nil {
			unbind(configs...)
			return nil, err
		}
		if len(nodes) > 1 {
			// The nodes of a local cluster share this map, and so learn of the port.
			c.Peers[c.ID] = c.PeerListener.Addr().String()
		}
	}
	return configs, nil
}

func unbind(configs ...node.Config) {
	for _, c := range configs {
		for _, listener := range []net.Listener{c.Listener, c.PeerListener} {
			if listener != nil {
				_ = listener.Close()
			}
		}
	}
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return socket.Listener(listener.(*net.TCPListener)), nil
}
