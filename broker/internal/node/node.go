// Package node owns the life of one broker node: it claims a data folder,
// recovers it, and serves it on a listener. Disk, network and clock are handed
// to it, so that a test can replace them.
package node

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/api"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// Config is a node's identity, settings and surroundings.
type Config struct {
	ID       int32
	Settings *settings.Node
	Logger   *slog.Logger
	FS       vfs.FS
	// Listener becomes the node's to close once Start has succeeded.
	Listener net.Listener
	// Advertised returns the address to give a client that reached the node at local.
	Advertised func(local net.Addr) api.Endpoint
	// Wall is the clock for timestamps and retention.
	Wall func() time.Time
	// Descriptors is how many files and sockets the process may have open. A
	// quarter goes to logs and half to connections; the rest is slack.
	Descriptors int
}

// Node is a running node.
type Node struct {
	server *server.Server
	parts  []io.Closer // in the order of opening
}

// Start returns once the node serves. Its errors concern the data folder.
func Start(config Config) (*Node, error) {
	n := new(Node)
	if err := n.start(config); err != nil {
		_ = n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Node) start(config Config) error {
	lock, err := claimFolder(config.FS, config.ID)
	if err != nil {
		return err
	}
	n.parts = append(n.parts, lock)

	metadata, err := quorum.Open(config.FS, metadataName)
	if err != nil {
		return err
	}
	n.parts = append(n.parts, metadata)
	topics, err := register(metadata, config)
	if err != nil {
		return err
	}

	partitions, err := partition.Open(topics, partition.Options{
		Dir: logsName, Files: vfs.NewPool(config.FS, max(config.Descriptors/4, 1)),
		Settings: config.Settings, Logger: config.Logger, Wall: config.Wall,
	})
	if err != nil {
		return err
	}
	n.parts = append(n.parts, partitions)
	metadata.Observe(partitions.Apply)

	service := api.NewService(api.Backend{
		NodeID: config.ID, Settings: config.Settings, Quorum: metadata, Partitions: partitions,
		Wall: config.Wall, Advertised: config.Advertised,
	})
	n.server = server.Start(config.Listener, server.Options{
		NewSession: service.NewSession, Logger: config.Logger, MaxConnections: max(config.Descriptors/2, 1),
		MaxRequestBytes: int(config.Settings.MaxRequestBytes), Sendfile: config.Settings.Sendfile,
	})
	n.parts = append(n.parts, n.server)
	return nil
}

// register begins a new life of the node, and returns the topics as they then stand.
func register(metadata *quorum.Quorum, config Config) (topics []*controller.Topic, err error) {
	logs, err := config.FS.List(logsName)
	if err != nil {
		return nil, err
	}
	var formed bool
	metadata.View(func(state *controller.State) { formed = state.ClusterID() != "" })
	if !formed && len(logs) > 0 {
		// Going on would remove them all, as belonging to no topic.
		return nil, fmt.Errorf("it holds logs, but %s is missing or empty", metadataName)
	}
	var clusterID [16]byte
	rand.Read(clusterID[:])
	err = metadata.Commit(func(state *controller.State) []controller.Record {
		return state.DecideRegister(config.ID, base64.RawURLEncoding.EncodeToString(clusterID[:]))
	})
	metadata.View(func(state *controller.State) { topics = state.Topics() })
	return topics, err
}

// Sent counts the record bytes that the node has sent.
func (n *Node) Sent() *wire.SpanCounters { return &n.server.Sent }

// Close stops serving, syncs the logs and gives up the folder.
func (n *Node) Close() error {
	var err error
	for _, part := range slices.Backward(n.parts) {
		err = errors.Join(err, part.Close())
	}
	n.parts = nil
	return err
}
