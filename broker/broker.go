// Package broker is brokerlab's reference broker: a message log on disk that
// speaks the Kafka protocol to unmodified clients.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const nodeID = 1

// Broker is a running broker. Its methods are safe for concurrent use.
type Broker struct {
	addr  string
	close func() error
}

// Start recovers the data folder and returns once the broker serves.
func Start(config Config) (*Broker, error) {
	resolved, err := config.resolve()
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	// The port comes first, so that a taken one leaves the folder untouched.
	listener, err := net.Listen("tcp", resolved.listen)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("cannot listen on %s: %w", resolved.listen, err)
	}
	dir, removeDir, err := dataDir(config.DataDir)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("cannot make a temporary data folder: %w", err)
	}
	n, err := startNode(dir, listener, resolved, logger)
	if err != nil {
		_ = listener.Close()
		_ = removeDir()
		return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
	addr := listener.Addr().(*net.TCPAddr)
	if !addr.IP.IsLoopback() {
		logger.Warn("listening beyond loopback without authentication or encryption: whoever reaches this port can read, write and delete every topic",
			"address", addr.String())
	}
	logger.Info("serving", "address", addr.String(), "data_dir", dir)
	return &Broker{addr: addr.String(), close: sync.OnceValue(func() error { return errors.Join(n.Close(), removeDir()) })}, nil
}

// dataDir returns the folder to use, and a function that removes it if it is temporary.
func dataDir(configured string) (dir string, remove func() error, err error) {
	if configured != "" {
		return configured, func() error { return nil }, nil
	}
	dir, err = os.MkdirTemp("", "brokerlab-data-")
	return dir, func() error { return os.RemoveAll(dir) }, err
}

func startNode(dir string, listener net.Listener, resolved resolvedConfig, logger *slog.Logger) (*node.Node, error) {
	disk, err := vfs.OpenDisk(dir)
	if err != nil {
		return nil, err
	}
	return node.Start(node.Config{
		ID: nodeID, Settings: resolved.settings, Logger: logger, FS: disk,
		Listener: listener, Advertised: resolved.advertised, Wall: time.Now, Descriptors: vfs.DescriptorLimit(),
	})
}

// Addr returns the HOST:PORT that the broker listens on.
func (b *Broker) Addr() string { return b.addr }

// Close closes every connection, syncs the logs and unlocks the data folder.
// Further calls return the same result.
func (b *Broker) Close() error { return b.close() }
