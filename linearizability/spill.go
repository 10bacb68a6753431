package linearizability

import (
	"context"
	"fmt"
	"os"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// spillFile regroups events on disk, so that one shard of them can be in memory
// at a time. It is a history with a process for each shard, made at the first
// event. An error in writing is reported by the next scan.
type spillFile struct {
	dir    string
	file   *os.File
	writer *history.Writer
	shards []*history.Process
	reader *history.Reader
	err    error
}

func (s *spillFile) add(shard int, e *history.Event) {
	if shard < len(s.shards) || s.grow(shard) {
		s.shards[shard].Record(e)
	}
}

func (s *spillFile) grow(shard int) bool {
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp(s.dir, "brokerlab-check-*"); s.err == nil {
			s.writer, s.err = history.NewWriter(s.file, history.Header{})
		}
	}
	for s.err == nil && len(s.shards) <= shard {
		s.shards = append(s.shards, s.writer.NewProcess())
	}
	return s.err == nil
}

func (s *spillFile) seal() error {
	if err := s.writer.Close(); err != nil {
		return err
	}
	s.writer, s.shards = nil, nil
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.reader, err = history.NewReader(s.file, info.Size())
	return err
}

// scan visits a shard's events. None may be added after it.
func (s *spillFile) scan(ctx context.Context, shard int, visit func(*history.Event)) error {
	if s.err == nil && s.writer != nil {
		s.err = s.seal()
	}
	if s.err != nil {
		return fmt.Errorf("writing the checker's scratch file: %w", s.err)
	}
	if s.reader == nil {
		return nil
	}
	return s.reader.ScanProcess(uint32(shard), func(_ uint32, events []history.Event) error {
		for i := range events {
			visit(&events[i])
		}
		return ctx.Err()
	})
}

// remove reports no error, since a leftover scratch file changes no verdict.
func (s *spillFile) remove() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
