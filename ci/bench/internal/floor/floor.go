// Package floor owns the least that a broker must do: a bare program that moves
// batches from a socket through CRC-32C to a file, and back out by sendfile.
package floor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/brokerlab/brokerlab/ci/bench/internal/pump"
)

// SegmentBytes is where a file ends. The one before the last is kept, as a topic's retention would.
const SegmentBytes = 128 << 20

// A connection begins with one of these, and its partition.
const writes, reads = 'w', 'r'

// log is a partition. A connection writes it, and another follows.
type log struct {
	dir string

	mu    sync.Mutex
	grown sync.Cond
	// sizes holds those of all its files, by number.
	sizes []int64
	file  *os.File
}

func (l *log) path(number int) string { return filepath.Join(l.dir, fmt.Sprint(number)) }

// Serve returns when the listener fails.
func Serve(listener net.Listener, dir string, partitions int) error {
	logs := make([]*log, partitions)
	for i := range logs {
		logs[i] = &log{dir: filepath.Join(dir, fmt.Sprint(i))}
		logs[i].grown.L = &logs[i].mu
		if err := errors.Join(os.Mkdir(logs[i].dir, 0o777), logs[i].roll()); err != nil {
			return err
		}
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		// A client learns of any error when its connection closes.
		go func() {
			defer func() { _ = conn.Close() }()
			var hello [2]byte
			if _, err := io.ReadFull(conn, hello[:]); err != nil || int(hello[1]) >= partitions {
				return
			} else if hello[0] == writes {
				_ = logs[hello[1]].take(pump.NewConn(conn))
			} else {
				_ = logs[hello[1]].give(conn)
			}
		}()
	}
}

func (l *log) roll() (err error) {
	if n := len(l.sizes); n > 0 {
		// There is none before the first.
		_, _ = l.file.Close(), os.Remove(l.path(n-2))
	}
	l.file, err = os.Create(l.path(len(l.sizes)))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sizes = append(l.sizes, 0)
	return err
}

func (l *log) take(conn *pump.Conn) error {
	for ack := make([]byte, 4); ; {
		batch, err := conn.ReadFrame()
		if err != nil || !pump.Intact(batch) {
			return errors.Join(err, errors.New("no batch"))
		}
		if l.sizes[len(l.sizes)-1] >= SegmentBytes {
			err = l.roll()
		}
		if _, writeErr := l.file.Write(batch); err != nil || writeErr != nil {
			return errors.Join(err, writeErr)
		}
		l.mu.Lock()
		l.sizes[len(l.sizes)-1] += int64(len(batch))
		l.mu.Unlock()
		l.grown.Broadcast()
		if _, err := conn.Write(ack); err != nil {
			return err
		}
	}
}

// give tells its client that it follows from the present end, and then answers each request for so many bytes.
func (l *log) give(conn net.Conn) error {
	l.mu.Lock()
	number, at := len(l.sizes)-1, l.sizes[len(l.sizes)-1]
	l.mu.Unlock()
	var word [4]byte
	if _, err := conn.Write(word[:]); err != nil {
		return err
	}
	var file *os.File
	defer func() { _ = file.Close() }()
	for {
		if _, err := io.ReadFull(conn, word[:]); err != nil {
			return err
		}
		l.mu.Lock()
		for at == l.sizes[number] {
			if number == len(l.sizes)-1 {
				l.grown.Wait()
				continue
			}
			_ = file.Close()
			number, at, file = number+1, 0, nil
		}
		n := min(l.sizes[number]-at, int64(binary.BigEndian.Uint32(word[:])))
		l.mu.Unlock()
		var err error
		if file == nil {
			if file, err = os.Open(l.path(number)); err == nil {
				_, err = file.Seek(at, io.SeekStart)
			}
		}
		if binary.BigEndian.PutUint32(word[:], uint32(n)); err == nil {
			_, err = conn.Write(word[:])
		}
		if err == nil {
			// From a file to a socket, this is sendfile.
			_, err = io.CopyN(conn, file, n)
		}
		if at += n; err != nil {
			return err
		}
	}
}
