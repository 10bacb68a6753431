package brokertest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// member is what a node keeps from one run to the next.
type member struct {
	id                   int32
	clientPort, peerPort *port
	run                  atomic.Pointer[run] // nil while the node is down
	// voter says that the disk has been part of the quorum, so it counts towards a majority.
	voter atomic.Bool

	// mu puts the node's starts and ends in order.
	mu       sync.Mutex
	disk     *vfs.Mem
	host     *host // of the latest run
	failures error // of runs that ended by themselves
}

// run is a node from one start to its end.
type run struct {
	id      int32
	host    *host
	abandon context.CancelFunc
	started chan struct{} // closed once node or err is set
	node    *node.Node
	err     error
}

func nameOf(id int32) string { return strconv.Itoa(int(id)) }

func newMember(id int32) (m *member, err error) {
	m = &member{id: id, disk: vfs.NewMem()}
	if m.clientPort, err = reservePort(); err != nil {
		return nil, err
	}
	if m.peerPort, err = reservePort(); err != nil {
		m.clientPort.release()
		return nil, err
	}
	return m, nil
}

// boot begins a run, which goes on to wait for a majority by itself.
func (c *Cluster) boot(m *member) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.open.Err() != nil {
		return errClosed
	}
	if m.run.Load() != nil {
		return fmt.Errorf("node %d is running already", m.id)
	}
	if m.host != nil {
		m.host.reset() // the power is back
	}
	m.host = c.network.newHost(m.id)
	config, err := c.nodeConfig(m)
	if err != nil {
		m.host.reset()
		return err
	}
	config.Logger.Info("brokertest: starting")
	ctx, abandon := context.WithCancel(context.Background())
	r := &run{id: m.id, host: m.host, abandon: abandon, started: make(chan struct{})}
	m.run.Store(r)
	go func() {
		defer close(r.started)
		if r.node, r.err = node.Start(ctx, config); r.err == nil {
			m.voter.Store(true)
		}
	}()
	return nil
}

func (c *Cluster) nodeConfig(m *member) (config node.Config, err error) {
	h, peers, ids := m.host, map[int32]string{}, map[string]int32{}
	for _, other := range c.members {
		peers[other.id], ids[other.peerPort.address] = other.peerPort.address, other.id
	}
	config = node.Config{
		ID: m.id, Settings: c.settings, FS: m.disk, Peers: peers, Wall: time.Now, Descriptors: vfs.DescriptorLimit(),
		Logger: slog.New(mortalHandler{c.logger.Handler(), h}).With("node", m.id),
		Advertised: func(local net.Addr) controller.Endpoint {
			at := local.(*net.TCPAddr)
			return controller.Endpoint{Host: at.IP.String(), Port: int32(at.Port)}
		},
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return c.network.dial(ctx, h, ids[address], address)
		},
	}
	if config.Listener, err = h.listen(m.clientPort, false); err == nil {
		config.PeerListener, err = h.listen(m.peerPort, true)
	}
	return config, err
}

// serving reports whether the run has started, and not ended.
func (r *run) serving() bool { return isClosed(r.started) && r.err == nil && !isClosed(r.node.Done()) }

// failure returns why the run ended by itself, if it has.
func (r *run) failure() error {
	if !isClosed(r.started) || r.serving() {
		return nil
	}
	err := r.err
	if err == nil {
		err = r.node.Close()
	}
	if err != nil {
		return fmt.Errorf("node %d has failed: %w", r.id, err)
	}
	return nil
}

// end returns once the run has no goroutine left.
func (r *run) end() error {
	r.abandon()
	if <-r.started; r.node == nil {
		return nil
	}
	return r.node.Close()
}

// crash ends the run, if there is one, and leaves the node what remains of its
// disk and a dark host. The network goes first, so that nothing is acknowledged
// that the copy of the disk lacks. The caller holds the lock.
func (m *member) crash(remains func(*vfs.Mem) *vfs.Mem) {
	r := m.run.Swap(nil)
	if r == nil {
		m.disk = remains(m.disk)
		return
	}
	m.failures = errors.Join(m.failures, r.failure())
	r.host.freeze()
	m.disk = remains(m.disk)
	_ = r.end() // on a disk and sockets that nobody sees any more
}

func (m *member) retire() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.crash(emptyDisk)
	if m.host != nil {
		m.host.reset()
	}
	m.clientPort.release()
	m.peerPort.release()
	return m.failures
}

func emptyDisk(*vfs.Mem) *vfs.Mem { return vfs.NewMem() }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
