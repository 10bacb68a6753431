package main

import (
	"io"
	"net"
	"sync"
	"time"
)

// credit is how much unused time a throttle keeps, which makes up for sleeps that overrun.
const credit = 10 * time.Millisecond

// throttle is a proxy whose connections share one bandwidth towards the server.
type throttle struct {
	bytesPerSecond int64

	mu        sync.Mutex
	busyUntil time.Time
}

// serve ends when the listener is closed, and a connection when either of its ends is.
func (t *throttle) serve(front net.Listener, address string) {
	for {
		client, err := front.Accept()
		if err != nil {
			return
		}
		go t.relay(client, address)
	}
}

func (t *throttle) relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := client.Read(buffer)
		time.Sleep(t.take(n, time.Now()))
		if _, err := server.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// take returns how long some bytes must wait.
func (t *throttle) take(bytes int, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if earliest := now.Add(-credit); t.busyUntil.Before(earliest) {
		t.busyUntil = earliest
	}
	t.busyUntil = t.busyUntil.Add(time.Duration(int64(bytes) * int64(time.Second) / t.bytesPerSecond))
	return t.busyUntil.Sub(now)
}
