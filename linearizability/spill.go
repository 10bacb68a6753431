package linearizability

import (
	"context"
	"fmt"
	"os"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// spillFile is a history regrouped on disk, with a process for each shard.
type spillFile struct {
	file   *os.File
	reader *history.Reader
}

// spill copies each event of h into the shard that shardOf names, or nowhere for -1.
func spill(ctx context.Context, h *history.Reader, dir string, shards int, shardOf func(*history.Event) int) (*spillFile, error) {
	file, err := os.CreateTemp(dir, "brokerlab-check-*")
	if err != nil {
		return nil, fmt.Errorf("making the checker's scratch file: %w", err)
	}
	s := &spillFile{file: file}
	if err := s.fill(ctx, h, shards, shardOf); err != nil {
		s.remove()
		return nil, fmt.Errorf("filling the checker's scratch file: %w", err)
	}
	return s, nil
}

func (s *spillFile) fill(ctx context.Context, h *history.Reader, shards int, shardOf func(*history.Event) int) error {
	w, err := history.NewWriter(s.file, history.Header{})
	if err != nil {
		return err
	}
	processes := make([]*history.Process, shards)
	for i := range processes {
		processes[i] = w.NewProcess()
	}
	err = h.Scan(func(_ uint32, events []history.Event) error {
		for i := range events {
			if shard := shardOf(&events[i]); shard >= 0 {
				processes[shard].Record(&events[i])
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.reader, err = history.NewReader(s.file, info.Size())
	return err
}

func (s *spillFile) scan(ctx context.Context, shard int, visit func(*history.Event)) error {
	return s.reader.ScanProcess(uint32(shard), func(_ uint32, events []history.Event) error {
		for i := range events {
			visit(&events[i])
		}
		return ctx.Err()
	})
}

// remove reports no error, since a leftover scratch file changes no verdict.
func (s *spillFile) remove() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
