package testbed

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/internal/host"
)

const (
	loopback = "127.0.0.1"

	// Ports lie below those that systems hand to outgoing connections, one of
	// which could otherwise take the port of a node while it is down.
	firstPort = 10240
	portRange = (32768 - firstPort) / 2
)

// portsTried counts up from a random start, so that a port is not soon used again.
var portsTried atomic.Uint32

func init() { portsTried.Store(rand.Uint32N(portRange)) }

// ports are those of one run. A TCP port cannot be held open for a node that is
// yet to start, or is down. So each is claimed by holding the UDP port portRange
// above it, which every other brokerlab sees, and which ends with this one.
type ports struct{ claims []io.Closer }

// freeAddresses returns loopback addresses on which nothing listens, and that no other run has.
func (p *ports) freeAddresses(n int) ([]string, error) {
	var addresses []string
	var err error
	for tries := 0; len(addresses) < n; tries++ {
		if tries == portRange {
			return nil, fmt.Errorf("finding a free port: %w", err)
		}
		port := firstPort + int(portsTried.Add(1)%portRange)
		if err = p.claim(port); err == nil {
			addresses = append(addresses, loopbackAt(port))
		}
	}
	return addresses, nil
}

func (p *ports) freeAddress() (string, error) {
	addresses, err := p.freeAddresses(1)
	if err != nil {
		return "", err
	}
	return addresses[0], nil
}

func (p *ports) claim(port int) error {
	claim, err := net.ListenPacket("udp", loopbackAt(port+portRange))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopbackAt(port))
	if err == nil {
		err = host.Unlisten(listener.(*net.TCPListener))
	}
	if err != nil {
		_ = claim.Close()
		return err
	}
	p.claims = append(p.claims, claim)
	return nil
}

func (p *ports) release() {
	for _, claim := range p.claims {
		_ = claim.Close()
	}
}

func loopbackAt(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
