package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const (
	loopback = "127.0.0.1"

	// Ports lie below those that systems hand to outgoing connections, one of
	// which could otherwise take the port of a node while it is down.
	firstPort = 10240
	portRange = 32768 - firstPort
)

// nextPort starts at random, to keep away from other runs, and then counts up,
// so that no two clusters of this process share a port.
var nextPort = struct {
	sync.Mutex
	offset int
}{offset: rand.IntN(portRange)}

// freeAddresses returns loopback addresses on which nothing listens.
func freeAddresses(n int) ([]string, error) {
	nextPort.Lock()
	defer nextPort.Unlock()
	var addresses []string
	var lastErr error
	for tries := 0; len(addresses) < n; tries++ {
		if tries == portRange {
			return nil, fmt.Errorf("finding a free port: %w", lastErr)
		}
		nextPort.offset = (nextPort.offset + 1) % portRange
		address := net.JoinHostPort(loopback, strconv.Itoa(firstPort+nextPort.offset))
		listener, err := net.Listen("tcp", address)
		if err == nil {
			err = listener.Close()
		}
		if lastErr = err; err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func freeAddress() (string, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return "", err
	}
	return addresses[0], nil
}
