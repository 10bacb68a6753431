// Package stamped owns a log whose lines are given their time as another program writes them.
package stamped

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	maxLogBytes  = 256 << 20
	maxLineBytes = 64 << 10
	timeLayout   = "2006-01-02T15:04:05.000000Z07:00"
	// drainTimeout is for a pipe that something which left the program's process group still holds.
	drainTimeout = time.Second
)

// Log is one file, through all the lives of a program.
type Log struct {
	file  *os.File
	scrub func(string) string

	mu      sync.Mutex
	written int64
	last    string
}

// Create makes the file. Scrub may be nil.
func Create(path string, scrub func(string) string) (*Log, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("making a log: %w", err)
	}
	return &Log{file: file, scrub: scrub}, nil
}

// Pipe returns what a program is to write to. Drain, once that is closed, waits for the last line.
func (l *Log) Pipe() (pipe *os.File, drain func(), err error) {
	output, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	l.mu.Lock()
	l.last = ""
	l.mu.Unlock()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		eachLine(output, l.write)
	}()
	return pipe, func() {
		select {
		case <-copied:
		case <-time.After(drainTimeout):
		}
		_ = output.Close()
	}, nil
}

// eachLine drops what a line has beyond the limit, and says that it did.
func eachLine(from io.Reader, visit func(line string, cut bool)) {
	lines := bufio.NewReaderSize(from, maxLineBytes)
	for overlong := false; ; {
		line, err := lines.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if len(line) > 0 && !overlong {
			visit(strings.TrimRight(string(line), "\r\n"), full)
		}
		if overlong = full; err != nil && !full {
			return
		}
	}
}

// write never holds the program up for a full disk, which the run finds by itself.
func (l *Log) write(line string, cut bool) {
	if l.scrub != nil {
		line = l.scrub(line)
	}
	// The scrub cannot know a secret that the cut ran through.
	if cut {
		line = line[:len(line)/2]
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Indented lines are the frames of a stack trace.
	if strings.TrimSpace(line) != "" && line[0] != '\t' && line[0] != ' ' {
		l.last = line
	}
	if l.written > maxLogBytes {
		return
	}
	n, _ := fmt.Fprintln(l.file, time.Now().Format(timeLayout), line)
	if l.written += int64(n); l.written > maxLogBytes {
		fmt.Fprintln(l.file, time.Now().Format(timeLayout), "brokerlab: the log is full, and the rest is dropped")
	}
}

// LastWords quotes the line that most likely names the cause of an exit, or is empty.
func (l *Log) LastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == "" {
		return ""
	}
	return fmt.Sprintf(" after logging %.300q", l.last)
}

// Close leaves the file to be scanned.
func (l *Log) Close() error { return l.file.Close() }

// Scan reads the file from its start.
func (l *Log) Scan(visit func(at time.Time, text string)) error {
	file, err := os.Open(l.file.Name())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	eachLine(file, func(line string, _ bool) {
		stamp, text, _ := strings.Cut(line, " ")
		if at, err := time.Parse(timeLayout, stamp); err == nil {
			visit(at, text)
		}
	})
	return nil
}
