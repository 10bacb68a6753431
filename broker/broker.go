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
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// handOverTimeout bounds how long Close waits for the other nodes.
const handOverTimeout = 10 * time.Second

// Broker is one running node, or all the nodes of a local cluster. Its methods
// are safe for concurrent use.
type Broker struct {
	resolved []resolvedNode
	addrs    []string
	dirs     []string
	disks    []vfs.FS
	// probed are the disks without a journal, which would keep what a probe for room has written.
	probed     []vfs.FS
	logger     *slog.Logger
	security   security
	monitoring monitoring
	storage    storage
	kill       *KillSwitch
	// crew is nil during a restart. Once Start has returned, only supervise uses it.
	crew  *crew
	done  chan struct{}
	close func() error
}

// Start recovers the data folder and returns once the broker serves. With
// peers, it waits for a majority of them for as long as ctx allows, and for
// all of them when the cluster is new. Ctx has no effect after that.
func Start(ctx context.Context, config Config) (_ *Broker, err error) {
	b := &Broker{
		logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler)), storage: storage{journalDir: config.JournalDir},
		kill: config.KillSwitch, done: make(chan struct{}),
	}
	if b.resolved, err = config.resolve(); err != nil {
		return nil, err
	}
	if b.security, err = config.security(); err != nil {
		return nil, err
	}
	// The ports come first, so that a taken one leaves the folder untouched.
	configs, err := b.bindFirst()
	if err != nil {
		return nil, err
	}
	if b.monitoring, err = startMonitoring(config.Metrics, b.logger); err != nil {
		unbind(configs...)
		return nil, err
	}
	root, removeRoot, err := folderFor(config.DataDir)
	if err != nil {
		unbind(configs...)
		b.monitoring.close()
		return nil, fmt.Errorf("cannot make a temporary data folder: %w", err)
	}
	release := func() error {
		b.monitoring.close()
		b.storage.close()
		return removeRoot()
	}
	if err = b.openDisks(root); err != nil {
		unbind(configs...)
	} else {
		err = b.startCrew(ctx, configs)
	}
	if err != nil {
		_ = release()
		return nil, err
	}
	b.run(release)
	return b, nil
}

// bindFirst also settles which free ports the nodes have, since a restart needs the same.
func (b *Broker) bindFirst() ([]node.Config, error) {
	configs, err := bind(b.resolved, b.logger)
	for i, c := range configs {
		b.resolved[i].listen = c.Listener.Addr().String()
		b.addrs = append(b.addrs, b.resolved[i].listen)
	}
	return configs, err
}

func (b *Broker) openDisks(root string) (err error) {
	if b.dirs, err = nodeFolders(root, len(b.resolved)); err != nil {
		return fmt.Errorf("cannot use the data folder %s: %w", root, err)
	}
	for _, dir := range b.dirs {
		disk, err := b.storage.open(dir)
		plain, plainErr := vfs.OpenDisk(dir)
		if err = cmp.Or(err, plainErr); err != nil {
			return fmt.Errorf("cannot use the data folder %s: %w", dir, err)
		}
		b.disks, b.probed = append(b.disks, b.kill.guard(disk)), append(b.probed, b.kill.guard(plain))
	}
	return nil
}

func (b *Broker) run(release func() error) {
	ctx, stop := context.WithCancel(context.Background())
	var failure error
	go func() {
		defer close(b.done)
		failure = b.supervise(ctx)
	}()
	b.close = sync.OnceValue(func() error {
		b.monitoring.drain()
		stop()
		<-b.done
		return errors.Join(failure, release())
	})
}

func (b *Broker) restart(ctx context.Context) error {
	configs, err := bind(b.resolved, b.logger)
	if err != nil {
		return err
	}
	return b.startCrew(ctx, configs)
}

func (b *Broker) stop() error {
	// A local cluster stops as a whole, so there is nobody to hand over to.
	if len(b.crew.nodes) == 1 && !b.kill.isThrown() {
		ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
		defer cancel()
		if err := b.crew.nodes[0].HandOver(ctx); err != nil {
			b.logger.Warn("stopping without a hand-over", "cause", err)
		}
	}
	return b.crew.close()
}

// Addr returns the HOST:PORT on which the broker listens for clients. Of a
// local cluster it is node 1's, from which clients learn the others.
func (b *Broker) Addr() string { return b.addrs[0] }

// Addrs returns the HOST:PORT for clients of each node that this broker runs, in the order of their ids.
func (b *Broker) Addrs() []string { return slices.Clone(b.addrs) }

// Done is closed once the broker has stopped. A node of a cluster stops by
// itself if it cannot store the metadata, and takes the rest of a local cluster
// with it; Close then returns the cause. A full disk it waits out instead.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Close hands the broker's partitions to its peers, closes every connection,
// syncs the logs and unlocks the data folder. Further calls return the same result.
func (b *Broker) Close() error { return b.close() }
