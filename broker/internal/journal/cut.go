package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const (
	sectorBytes = 512
	// raggedBytes is how much of a torn append has holes in it.
	raggedBytes = 64 << 10
)

// Loss is what a power cut undid.
type Loss struct {
	// Bytes were discarded, or put back as they had been.
	Bytes int64
	// Names are the files and directories that vanished, came back or got their old name.
	Names int
}

// Cut rolls a stopped node's folder back, and ends its journal, since all that
// is left is durable. With luck nil only what was synced survives. Otherwise the
// names stay as they are, and luck picks which unsynced sectors do.
func Cut(dataDir, dir string, luck *rand.Rand) (loss Loss, err error) {
	if _, err := os.Stat(dir); err != nil {
		return loss, fmt.Errorf("no broker has kept a journal in %s: %w", dir, err)
	}
	held, err := lock(dir)
	if err != nil {
		return loss, err
	}
	defer func() { _ = held.Close() }()
	s, err := load(dataDir, dir)
	if err != nil {
		return loss, err
	}
	loss, err = s.rollBack(luck)
	s.close()
	if err != nil {
		return loss, err
	}
	if err := os.Remove(s.logPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return loss, err
	}
	return loss, s.dropKept(nil)
}

func (s *store) rollBack(luck *rand.Rand) (loss Loss, err error) {
	now, after := s.paths(liveEntries), s.paths(syncedEntries)
	if luck != nil {
		after = now
	}
	// A directory sorts before what it holds.
	survivors := slices.SortedFunc(maps.Keys(after), func(a, b *node) int { return strings.Compare(after[a], after[b]) })
	if loss, err = s.clearAway(now, after); err != nil {
		return loss, err
	}
	for _, n := range survivors {
		name := s.dataPath(after[n])
		switch {
		case now[n] == after[n]:
		case n.isDir:
			err = os.MkdirAll(name, 0o750)
		default:
			err = os.Rename(s.keptPath(n), name)
		}
		if now[n] == "" {
			loss.Names++
		}
		if err == nil && len(n.steps) > 0 {
			var undone int64
			undone, err = s.restore(name, n.steps, luck)
			loss.Bytes += undone
		}
		if err != nil {
			return loss, err
		}
	}
	return loss, nil
}

// clearAway removes the names that do not survive, and keeps the files that survive under another.
func (s *store) clearAway(now, after map[*node]string) (loss Loss, err error) {
	// What a directory holds goes before it.
	for _, n := range slices.SortedFunc(maps.Keys(now), func(a, b *node) int { return strings.Compare(now[b], now[a]) }) {
		if now[n] == after[n] {
			continue
		}
		if err := s.keep(n, now[n]); err != nil {
			return loss, err
		}
		if loss.Names++; after[n] == "" {
			loss.Bytes += n.keptBytes
		}
		if err := os.RemoveAll(s.dataPath(now[n])); err != nil {
			return loss, err
		}
	}
	return loss, nil
}

// restore undoes a file's steps, or with luck some sectors of them.
func (s *store) restore(name string, steps []step, luck *rand.Rand) (undone int64, err error) {
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	synced, written := steps[0].size, info.Size()
	lost := func(int64) bool { return true }
	if luck != nil {
		salt := luck.Uint64()
		lost = func(sector int64) bool {
			return (sector+1)*sectorBytes > written && written < synced || rand.NewPCG(salt, uint64(sector)).Uint64()%2 == 0
		}
	}
	put := func(data []byte, offset int64) {
		for len(data) > 0 && err == nil {
			n := min(sectorBytes-offset%sectorBytes, int64(len(data)))
			if lost(offset / sectorBytes) {
				_, err = f.WriteAt(data[:n], offset)
				undone += n
			}
			data, offset = data[n:], offset+n
		}
	}
	for _, step := range slices.Backward(steps) {
		saved, readErr := s.saved(step)
		err = errors.Join(err, readErr)
		put(saved[:min(max(synced-step.offset, 0), step.length)], step.offset)
	}
	size := synced
	if luck != nil && written > synced {
		// An append reaches the disk whole up to its first lost sector, and for a stretch after it in any order.
		whole := max(synced, (synced+luck.Int64N(written-synced))/sectorBytes*sectorBytes)
		size = min(written, whole+raggedBytes)
		chance := lost
		lost = func(sector int64) bool { return sector == whole/sectorBytes || chance(sector) }
		put(make([]byte, size-whole), whole)
	}
	return undone + max(written-size, 0), errors.Join(err, f.Truncate(size))
}
