package broker

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"

	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/socket"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

var errKilled = errors.New("the broker was killed")

// KillSwitch ends a broker as kill -9 would, without a process of its own to
// kill. Its zero value is ready for one [Config].
type KillSwitch struct {
	disk vfs.Gate

	mu     sync.Mutex
	thrown bool
	// sockets are listed and not wrapped, since a wrapper would lose sendfile.
	sockets []closable
}

type closable interface {
	syscall.Conn
	Close() error
}

// Throw may be called at any time. Once it returns, the broker's ports are
// closed and it changes or syncs no file. [Broker.Close], or the end of Start's
// context, must still free its memory and the lock on its folder.
func (k *KillSwitch) Throw() {
	// The network goes first, so that nobody hears of a disk that fails.
	k.mu.Lock()
	k.thrown = true
	for _, s := range k.sockets {
		_ = s.Close()
	}
	k.sockets = nil
	k.mu.Unlock()
	k.disk.Shut(errKilled)
}

func (k *KillSwitch) isThrown() bool {
	if k == nil {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.thrown
}

// guard puts a disk behind the switch, if there is one.
func (k *KillSwitch) guard(disk vfs.FS) vfs.FS {
	if k == nil {
		return disk
	}
	return k.disk.Guard(disk)
}

// wire puts a node's sockets behind the switch, if there is one.
func (k *KillSwitch) wire(c *node.Config) {
	if k == nil {
		return
	}
	c.Listener = k.listener(c.Listener)
	if c.PeerListener != nil {
		c.PeerListener = k.listener(c.PeerListener)
	}
	c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		if k.isThrown() {
			return nil, errKilled
		}
		return k.connection(socket.Dial(ctx, address))
	}
}

// add closes a socket that comes too late.
func (k *KillSwitch) add(s closable) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.thrown {
		_ = s.Close()
		return
	}
	if len(k.sockets) == cap(k.sockets) {
		k.sockets = slices.DeleteFunc(k.sockets, isClosed)
	}
	k.sockets = append(k.sockets, s)
}

func isClosed(s closable) bool {
	raw, err := s.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}

func (k *KillSwitch) connection(conn net.Conn, err error) (net.Conn, error) {
	if err == nil {
		k.add(conn.(closable))
	}
	return conn, err
}

func (k *KillSwitch) listener(l net.Listener) net.Listener {
	k.add(l.(closable))
	return switchedListener{l, k}
}

type switchedListener struct {
	net.Listener
	kill *KillSwitch
}

func (l switchedListener) Accept() (net.Conn, error) { return l.kill.connection(l.Listener.Accept()) }
