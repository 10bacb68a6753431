package brokertest

import (
	"fmt"
	"net"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/socket"
)

// port is a loopback port that stays a node's own while the node is down.
//
// A dead node has to refuse connections, so nothing may listen. But the system
// does not hand out a port that a connection still uses, and yet lets a new
// listener have it. So the port keeps one idle connection to itself.
type port struct {
	address string
	anchor  [2]net.Conn
}

func reservePort() (*port, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("finding a free port: %w", err)
	}
	defer func() { _ = socket.Unlisten(listener) }()
	p := &port{address: listener.Addr().String()}
	_ = listener.SetDeadline(time.Now().Add(patience))
	if p.anchor[0], err = net.DialTimeout("tcp4", p.address, patience); err != nil {
		return nil, fmt.Errorf("reserving a port: %w", err)
	}
	for {
		if p.anchor[1], err = listener.Accept(); err != nil {
			_ = p.anchor[0].Close()
			return nil, fmt.Errorf("reserving a port: %w", err)
		}
		if p.anchor[1].RemoteAddr().String() == p.anchor[0].LocalAddr().String() {
			return p, nil
		}
		_ = p.anchor[1].Close() // a client of the port's last owner
	}
}

func (p *port) release() {
	for _, end := range p.anchor {
		_ = end.Close()
	}
}
