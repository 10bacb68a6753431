package mesh

import (
	"bufio"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	// Each end sends an empty frame this often, so that silence means a lost link.
	pingInterval = 250 * time.Millisecond
	silenceLimit = 2 * time.Second

	maxGreetingBytes  = 64
	maxMessageBytes   = 1 << 30 // a snapshot is one message
	maxQueuedMessages = 1024
	maxQueuedBytes    = 64 << 20 // exceeded by at most one message
)

// link is one connection's life. What is queued on it ends with it.
type link struct {
	conn        net.Conn
	reader      *bufio.Reader
	end         context.CancelFunc
	queue       chan []byte
	queuedBytes atomic.Int64
}

func newLink(conn net.Conn, end context.CancelFunc) *link {
	return &link{conn: conn, reader: bufio.NewReader(peer.LimitSilence(conn, silenceLimit)), end: end, queue: make(chan []byte, maxQueuedMessages)}
}

// greet reports whether the other end is of the same cluster.
func (l *link) greet(clusterID string) bool {
	if _, err := l.conn.Write(peer.AppendFrame(nil, []byte(clusterID))); err != nil {
		return false
	}
	theirs, err := peer.ReadFrame(l.reader, nil, maxGreetingBytes)
	return err == nil && string(theirs) == clusterID
}

func (l *link) enqueue(message []byte) bool {
	if l.queuedBytes.Load() >= maxQueuedBytes {
		return false
	}
	select {
	case l.queue <- message:
		l.queuedBytes.Add(int64(len(message)))
		return true
	default:
		return false
	}
}

// write needs no deadline: a peer that reads nothing hangs up or falls silent, and read notices either.
func (l *link) write(ctx context.Context) {
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		var message []byte
		select {
		case message = <-l.queue:
		case <-ping.C:
		case <-ctx.Done():
			return
		}
		if _, err := l.conn.Write(peer.AppendFrame(nil, message)); err != nil {
			return
		}
		l.queuedBytes.Add(-int64(len(message)))
	}
}

func (l *link) read() ([]byte, error) {
	for {
		if message, err := peer.ReadFrame(l.reader, nil, maxMessageBytes); err != nil || len(message) > 0 {
			return message, err
		}
	}
}
