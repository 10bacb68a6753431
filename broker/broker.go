// Package broker is brokerlab's reference broker: a replicated message log on
// disk that speaks the Kafka protocol to unmodified clients.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/node"
)

// handOverTimeout bounds how long Close waits for the other nodes.
const handOverTimeout = 10 * time.Second

// Broker is one running node, or all the nodes of a local cluster. Its methods
// are safe for concurrent use.
type Broker struct {
	addrs      []string
	nodes      []*node.Node
	monitoring monitoring
	storage    storage
	kill       *KillSwitch
	watching   sync.WaitGroup
	done       chan struct{}
	close      func() error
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
	configs, err := bind(resolved, logger)
	if err != nil {
		return nil, err
	}
	b := &Broker{done: make(chan struct{}), storage: storage{journalDir: config.JournalDir}, kill: config.KillSwitch}
	if b.monitoring, err = startMonitoring(config.Metrics, logger); err != nil {
		unbind(configs...)
		return nil, err
	}
	root, removeRoot, err := folderFor(config.DataDir)
	if err != nil {
		unbind(configs...)
		b.monitoring.close()
		return nil, fmt.Errorf("cannot make a temporary data folder: %w", err)
	}
	if err := b.startNodes(ctx, configs, root); err != nil {
		b.monitoring.close()
		b.storage.close()
		_ = removeRoot()
		return nil, err
	}
	b.monitoring.watch(b.nodes)
	b.close = sync.OnceValue(func() error {
		b.monitoring.drain()
		defer b.monitoring.close()
		// A local cluster stops as a whole, so there is nobody to hand over to.
		if len(b.nodes) == 1 && !b.kill.isThrown() {
			handOver(b.nodes[0], logger)
		}
		err := b.closeNodes()
		b.watching.Wait()
		b.storage.close()
		return errors.Join(err, removeRoot())
	})
	b.watch()
	return b, nil
}

// startNodes starts all together, since none serves without the others. It takes over the listeners.
func (b *Broker) startNodes(ctx context.Context, configs []node.Config, root string) error {
	dirs, err := nodeFolders(root, len(configs))
	if err != nil {
		unbind(configs...)
		return fmt.Errorf("cannot use the data folder %s: %w", root, err)
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var starting sync.WaitGroup
	var failing sync.Once
	var failure error
	b.nodes = make([]*node.Node, len(configs))
	for i, config := range configs {
		b.addrs = append(b.addrs, config.Listener.Addr().String())
		starting.Go(func() {
			var err error
			if b.nodes[i], err = b.startNode(ctx, config, dirs[i]); err != nil {
				failing.Do(func() { failure = err })
				abandon()
			}
		})
	}
	starting.Wait()
	if failure != nil {
		b.nodes = slices.DeleteFunc(b.nodes, func(n *node.Node) bool { return n == nil })
		_ = b.closeNodes()
	}
	return failure
}

func (b *Broker) startNode(ctx context.Context, config node.Config, dir string) (n *node.Node, err error) {
	if config.FS, err = b.storage.open(dir); err != nil {
		unbind(config)
	} else {
		b.kill.wire(&config)
		n, err = node.Start(ctx, config)
	}
	switch {
	case err == nil:
		config.Logger.Info("serving", "address", config.Listener.Addr().String(), "data_dir", dir)
		return n, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("gave up waiting for the other nodes: %w", context.Cause(ctx))
	default:
		return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, err)
	}
}

// watch stops every node once one has stopped, since nobody could start that one again.
func (b *Broker) watch() {
	stop := sync.OnceFunc(func() {
		_ = b.closeNodes() // Close gets the same errors
		close(b.done)
	})
	for _, n := range b.nodes {
		b.watching.Go(func() {
			<-n.Done()
			stop()
		})
	}
}

func handOver(n *node.Node, logger *slog.Logger) {
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	if err := n.HandOver(ctx); err != nil {
		logger.Warn("stopping without a hand-over", "cause", err)
	}
}

// closeNodes closes all at once, so that no majority is left to take the others for dead.
func (b *Broker) closeNodes() error {
	errs := make([]error, len(b.nodes))
	var closing sync.WaitGroup
	for i, n := range b.nodes {
		closing.Go(func() {
			if errs[i] = n.Close(); errs[i] != nil && len(b.nodes) > 1 {
				errs[i] = fmt.Errorf("node %d: %w", i+1, errs[i])
			}
		})
	}
	closing.Wait()
	return errors.Join(errs...)
}

// Addr returns the HOST:PORT on which the broker listens for clients. Of a
// local cluster it is node 1's, from which clients learn the others.
func (b *Broker) Addr() string { return b.addrs[0] }

// Addrs returns the HOST:PORT for clients of each node that this broker runs, in the order of their ids.
func (b *Broker) Addrs() []string { return slices.Clone(b.addrs) }

// Done is closed once the broker has stopped. A node of a cluster stops by
// itself if it cannot store the metadata, and takes the rest of a local cluster
// with it; Close then returns the cause.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close hands the broker's partitions to its peers, closes every connection,
// syncs the logs and unlocks the data folder. Further calls return the same result.
func (b *Broker) Close() error { return b.close() }
