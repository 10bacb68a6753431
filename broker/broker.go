// Package broker is brokerlab's reference broker: a replicated message log on
// disk that speaks the Kafka protocol to unmodified clients.
package broker

import (
	"cmp"
	"context"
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

// handOverTimeout bounds how long Close waits for the other nodes.
const handOverTimeout = 10 * time.Second

// Broker is one running node. Its methods are safe for concurrent use.
type Broker struct {
	addr  string
	node  *node.Node
	close func() error
}

// Start recovers the data folder and returns once the broker serves. With
// peers, it waits for a majority of them for as long as ctx allows, and for
// all of them when the cluster is new. Ctx has no effect after that.
func Start(ctx context.Context, config Config) (*Broker, error) {
	resolved, err := config.resolve()
	if err != nil {
		return nil, err
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	// The ports come first, so that a taken one leaves the folder untouched.
	listener, err := listen(resolved.listen, "whoever reaches this port can read, write and delete every topic", logger)
	if err != nil {
		return nil, err
	}
	var peerListener net.Listener
	if len(config.Peers) > 1 {
		peerListener, err = listen(config.Peers[int(resolved.id)], "whoever reaches this port can act as a node of the cluster", logger)
		if err != nil {
			_ = listener.Close()
			return nil, err
		}
	}
	return start(ctx, config.DataDir, node.Config{
		ID: resolved.id, Settings: resolved.settings, Logger: logger, Listener: listener, Advertised: resolved.advertised,
		Peers: resolved.peers, PeerListener: peerListener, Dial: dial, Wall: time.Now, Descriptors: vfs.DescriptorLimit(),
	})
}

// start takes over the listeners.
func start(ctx context.Context, dataDir string, config node.Config) (*Broker, error) {
	dir, removeDir, err := folderFor(dataDir)
	if err == nil {
		config.FS, err = vfs.OpenDisk(dir)
	}
	if err != nil {
		_ = config.Listener.Close()
		if config.PeerListener != nil {
			_ = config.PeerListener.Close()
		}
		return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
	b := &Broker{addr: config.Listener.Addr().String()}
	if b.node, err = node.Start(ctx, config); err != nil {
		_ = removeDir()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("gave up waiting for the other nodes: %w", context.Cause(ctx))
		}
		return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
	config.Logger.Info("serving", "address", b.addr, "data_dir", dir)
	b.close = sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
		defer cancel()
		if err := b.node.HandOver(ctx); err != nil {
			config.Logger.Warn("stopping without a hand-over", "cause", err)
		}
		return errors.Join(b.node.Close(), removeDir())
	})
	return b, nil
}

func listen(address, risk string, logger *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	if addr := listener.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() {
		logger.Warn("listening beyond loopback without authentication or encryption: "+risk, "address", addr.String())
	}
	return listener, nil
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// folderFor returns the folder to use, and a function that removes it if it is temporary.
func folderFor(configured string) (dir string, remove func() error, err error) {
	if configured != "" {
		return configured, func() error { return nil }, nil
	}
	dir, err = os.MkdirTemp("", "brokerlab-data-")
	return dir, func() error { return os.RemoveAll(dir) }, err
}

// Addr returns the HOST:PORT on which the broker listens for clients.
func (b *Broker) Addr() string { return b.addr }

// Done is closed once the broker has stopped. A node of a cluster stops by
// itself if it cannot store the metadata; Close then returns the cause.
func (b *Broker) Done() <-chan struct{} { return b.node.Done() }

// Close hands the broker's partitions to other nodes, closes every connection,
// syncs the logs and unlocks the data folder. Further calls return the same result.
func (b *Broker) Close() error { return b.close() }
