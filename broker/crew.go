package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/node"
)

// crew is the nodes of this process, from one start to the next.
type crew struct {
	nodes []*node.Node
	// ended is closed when any node has stopped, and outOfRoom when any has met a full disk.
	ended, outOfRoom chan struct{}
	watching         sync.WaitGroup
}

// startCrew starts all together, since none serves without the others. It takes over the listeners.
func (b *Broker) startCrew(ctx context.Context, configs []node.Config) error {
	c := &crew{nodes: make([]*node.Node, len(configs)), ended: make(chan struct{}), outOfRoom: make(chan struct{})}
	outOfRoom := sync.OnceFunc(func() { close(c.outOfRoom) })
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var starting sync.WaitGroup
	var failing sync.Once
	var failure error
	for i, config := range configs {
		config.FS, config.OutOfRoom = b.disks[i], outOfRoom
		starting.Go(func() {
			var err error
			if c.nodes[i], err = b.startNode(ctx, config, b.dirs[i]); err != nil {
				failing.Do(func() { failure = err })
				abandon()
			}
		})
	}
	starting.Wait()
	if failure != nil {
		c.nodes = slices.DeleteFunc(c.nodes, func(n *node.Node) bool { return n == nil })
		_ = c.close()
		return failure
	}
	end := sync.OnceFunc(func() { close(c.ended) })
	for _, n := range c.nodes {
		c.watching.Go(func() {
			<-n.Done()
			end()
		})
	}
	b.crew = c
	b.monitoring.watch(c.nodes)
	return nil
}

func (b *Broker) startNode(ctx context.Context, config node.Config, dir string) (*node.Node, error) {
	b.kill.wire(&config)
	b.security.guard(&config)
	n, err := node.Start(ctx, config)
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

// close closes all at once, so that no majority is left to take the others for dead.
func (c *crew) close() error {
	errs := make([]error, len(c.nodes))
	var closing sync.WaitGroup
	for i, n := range c.nodes {
		closing.Go(func() {
			if errs[i] = n.Close(); errs[i] != nil && len(c.nodes) > 1 {
				errs[i] = fmt.Errorf("node %d: %w", i+1, errs[i])
			}
		})
	}
	closing.Wait()
	c.watching.Wait()
	return errors.Join(errs...)
}

// supervise returns when the broker is closed or a node has failed for good,
// and then stops all nodes, since nobody could start that one again.
func (b *Broker) supervise(ctx context.Context) (err error) {
	for {
		select {
		case <-ctx.Done():
			return b.stop()
		case <-b.crew.ended:
		case <-b.crew.outOfRoom:
		}
		select {
		case <-b.crew.outOfRoom:
		default:
			return b.crew.close()
		}
		if err := b.restartWithRoom(ctx); err != nil {
			return err
		}
		if b.crew == nil {
			return nil
		}
	}
}
