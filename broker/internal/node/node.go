// Package node owns the life of one broker node: it claims a data folder, joins
// the quorum, recovers its logs, registers, and serves. Disk, network and clock
// are handed to it, so that a test can replace them.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/api"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/liveness"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/replica"
	"github.com/brokerlab/brokerlab/broker/internal/sasl"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Config is a node's identity, settings and surroundings.
type Config struct {
	ID       int32
	Settings *settings.Node
	Logger   *slog.Logger
	FS       vfs.FS
	// Listener is for clients. It and PeerListener are the node's to close, even if Start fails.
	Listener net.Listener
	// Users is nil if clients need not log in.
	Users *sasl.Users
	// Advertised returns the address to give a client that reached the node at
	// local. Other nodes give out the one for the Listener's own address.
	Advertised func(local net.Addr) controller.Endpoint

	// Peers has the address at which each node, this one included, is reached by
	// the others. A node that is alone needs none, and no PeerListener or Dial.
	Peers        map[int32]string
	PeerListener net.Listener
	Dial         func(ctx context.Context, address string) (net.Conn, error)

	// Wall is the clock for timestamps and retention.
	Wall func() time.Time
	// OutOfRoom, if set, is called when a full disk has taken a log or the metadata out of service. It must not block.
	OutOfRoom func()
	// Descriptors is how many files and sockets the node may have open. A
	// quarter goes to logs and half to connections; the rest is slack.
	Descriptors int
}

// Node is a running node. Its methods are safe for concurrent use.
type Node struct {
	config       Config
	network      *peer.Network
	quorum       *quorum.Quorum
	partitions   *partition.Set
	monitor      *liveness.Monitor
	replicator   *replica.Replicator
	groups       *groups
	transactions *txn.Service
	server       *server.Server

	parts    []io.Closer // in the order of opening
	closing  sync.Once
	closeErr error
	done     chan struct{}
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// Start returns once the node serves, which takes a majority of its peers. It
// waits for them for as long as ctx allows.
func Start(ctx context.Context, config Config) (*Node, error) {
	n := &Node{config: config, done: make(chan struct{})}
	n.network = peer.Start(peer.Config{
		Self: config.ID, Addresses: config.Peers, Listener: config.PeerListener, Dial: config.Dial, Logger: config.Logger,
	})
	n.parts = append(n.parts, n.network)
	err := n.recover(ctx)
	if err == nil {
		err = n.register(ctx)
	}
	if err != nil {
		_ = config.Listener.Close()
		_ = n.Close()
		return nil, err
	}
	n.serve()
	go n.closeOnFailure()
	return n, nil
}

// recover reads the logs only once the metadata is up to date, since it removes those of no topic.
func (n *Node) recover(ctx context.Context) error {
	config := &n.config
	folder, err := claimFolder(config.FS, config.ID)
	if err != nil {
		return err
	}
	n.parts = append(n.parts, folder)
	if len(config.Peers) <= 1 {
		if err := folder.checkMetadata(); err != nil {
			return err
		}
	}
	n.quorum, err = quorum.Open(ctx, quorum.Config{
		FS: config.FS, Dir: metadataName, Network: n.network, Logger: config.Logger, SnapshotEvery: int(config.Settings.SnapshotEntries),
	})
	if err != nil {
		return err
	}
	n.parts = append(n.parts, n.quorum)
	if err := folder.bind(n.quorum.ClusterID()); err != nil {
		return err
	}
	var topics []*controller.Topic
	n.quorum.View(func(state *controller.State) { topics = state.Topics() })
	n.partitions, err = partition.Open(topics, partition.Options{
		NodeID: config.ID, Dir: logsName, WatermarksName: watermarksName,
		Files: vfs.NewPool(config.FS, max(config.Descriptors/4, 1)), Settings: config.Settings, Logger: config.Logger, Wall: config.Wall,
		OutOfRoom: config.OutOfRoom,
	})
	if err != nil {
		return err
	}
	// The logs close after the quorum, which must not change them any more, and
	// after the peers' listener, whose end tells the others that this node is gone.
	n.parts = []io.Closer{folder, n.partitions, n.network, n.quorum}
	return nil
}

// register begins a life. No replica has a role before it: the metadata may
// still trust this node with records that its last life took to the grave.
func (n *Node) register(ctx context.Context) error {
	config := &n.config
	var self controller.Life
	err := n.quorum.Commit(ctx, func(state *controller.State) (records []controller.Record) {
		records, self = state.DecideRegister(config.ID, config.Advertised(config.Listener.Addr()), n.partitions.CleanEpoch())
		return records
	})
	if err != nil {
		return fmt.Errorf("registering with the controller: %w", cmp.Or(n.quorum.Err(), err))
	}
	config.Logger.Info("registered", "broker_epoch", self.Epoch, "after_clean_stop", self.Epoch > 1 && n.partitions.CleanEpoch() == self.Epoch-1)
	n.monitor = liveness.Start(liveness.Options{
		Self: self, Network: n.network, Quorum: n.quorum, Logger: config.Logger,
		Heartbeat: settings.Millis(config.Settings.HeartbeatMillis), Session: settings.Millis(config.Settings.SessionMillis),
	})
	n.replicator = replica.Start(replica.Options{
		Self: self, Network: n.network, Quorum: n.quorum, Partitions: n.partitions, Settings: config.Settings, Logger: config.Logger,
	})
	n.groups = n.startGroups()
	n.transactions = txn.Start(txn.Options{
		Self: self, Network: n.network, Quorum: n.quorum, Partitions: n.partitions, Settings: &config.Settings.Transactions,
		Wall: config.Wall, Logger: config.Logger, MarkOffsets: n.groups.Mark,
	})
	n.parts = append(n.parts, n.monitor, n.replicator, n.groups, n.transactions)
	n.quorum.Observe(func(state *controller.State) {
		n.monitor.Observe(state)
		n.partitions.Observe(state)
		n.replicator.Observe()
		n.groups.Observe(state)
		n.transactions.Machines.Observe(state)
	})
	return nil
}

func (n *Node) serve() {
	config := &n.config
	running, stop := context.WithCancel(context.Background())
	service := api.NewService(api.Backend{
		Running: running, NodeID: config.ID, Settings: config.Settings, Quorum: n.quorum, Partitions: n.partitions,
		Groups: n.groups.Runtime, Transactions: n.transactions, Wall: config.Wall, Advertised: config.Advertised, Users: config.Users,
	})
	n.server = server.Start(config.Listener, server.Options{
		NewSession: service.NewSession, Logger: config.Logger, MaxConnections: max(config.Descriptors/2, 1),
		MaxQueuedBytes: config.Settings.MaxQueuedRequestBytes, Sendfile: config.Settings.Sendfile,
	})
	n.parts = append(n.parts, n.server, closerFunc(func() error { stop(); return nil }))
}

// closeOnFailure ends a node that can no longer follow the metadata, and so
// would never learn that it has been replaced as a leader. One that is alone cannot be.
func (n *Node) closeOnFailure() {
	select {
	case <-n.quorum.Failed():
		if vfs.IsFull(n.quorum.Err()) && n.config.OutOfRoom != nil {
			n.config.OutOfRoom()
		}
		if len(n.config.Peers) <= 1 {
			return
		}
		n.config.Logger.Error("stopping, since this node can no longer take part in the quorum", "cause", n.quorum.Err())
		_ = n.close(n.quorum.Err())
	case <-n.done:
	}
}

// Done is closed once the node has stopped, by Close or by itself.
func (n *Node) Done() <-chan struct{} { return n.done }

// Close stops serving, syncs the logs and gives up the folder. To the other
// nodes that is a sudden death, unless HandOver came first. If the node had
// already stopped by itself, Close says why.
func (n *Node) Close() error { return n.close(nil) }

func (n *Node) close(failure error) error {
	n.closing.Do(func() {
		n.closeErr = failure
		for _, part := range slices.Backward(n.parts) {
			n.closeErr = errors.Join(n.closeErr, part.Close())
		}
		close(n.done)
	})
	return n.closeErr
}
