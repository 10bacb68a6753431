package seglog

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"sort"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// An index file is a row of entries, each with its own checksum, so that it can grow
// with the active segment and recovery can read one entry of it. It only describes
// batches that are synced, and what it lacks is rebuilt from them.
const (
	entryFieldBytes = 24
	entryBytes      = entryFieldBytes + crc32.Size
)

func (e indexEntry) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(e.offset))
	dst = binary.BigEndian.AppendUint64(dst, uint64(e.position))
	dst = binary.BigEndian.AppendUint64(dst, uint64(e.maxTimestampBefore))
	return binary.BigEndian.AppendUint32(dst, crc32.Checksum(dst[len(dst)-entryFieldBytes:], castagnoli))
}

func decodeEntry(data []byte) (e indexEntry, intact bool) {
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(data[8*i:])) }
	intact = binary.BigEndian.Uint32(data[entryFieldBytes:]) == crc32.Checksum(data[:entryFieldBytes], castagnoli)
	return indexEntry{location{field(0), field(1)}, field(2)}, intact
}

// readIndex returns the entries of a segment's index file, up to the first that is of no use.
func (l *Log) readIndex(s *segment) index {
	data, err := vfs.ReadFile(l.options.Files.FS(), l.segmentName(s.segmentID, indexSuffix))
	if err != nil {
		return nil
	}
	entries := make(index, 0, len(data)/entryBytes)
	for ; len(data) >= entryBytes; data = data[entryBytes:] {
		e, intact := decodeEntry(data)
		if !intact || e.position >= s.size {
			break
		}
		entries = append(entries, e)
	}
	return entries
}

// cutIndex ends an index file after an entry that holds, the last such unless the
// file is damaged, and returns that entry and how many are kept.
func (l *Log) cutIndex(id segmentID, holds func(indexEntry) bool) (kept int, last indexEntry, err error) {
	f, err := l.options.Files.FS().Open(l.segmentName(id, indexSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, last, nil
	} else if err != nil {
		return 0, last, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := f.Size()
	if err != nil {
		return 0, last, err
	}
	var data [entryBytes]byte
	kept = sort.Search(int(size/entryBytes), func(i int) bool {
		_, err := f.ReadAt(data[:], int64(i)*entryBytes)
		e, intact := decodeEntry(data[:])
		if err != nil || !intact || !holds(e) {
			return true
		}
		last = e
		return false
	})
	if size > int64(kept)*entryBytes {
		err = shorten(f, int64(kept)*entryBytes)
	}
	return kept, last, err
}

// saveIndexes adds the entries below offset to their files. It needs upkeepMu.
func (l *Log) saveIndexes(offset int64) error {
	type addition struct {
		segment *segment
		at      int
		entries index
	}
	var additions []addition
	l.mu.Lock()
	for _, s := range l.segments {
		if entries := s.unsaved(offset); len(entries) > 0 {
			additions = append(additions, addition{s, s.saved, entries})
		}
	}
	l.mu.Unlock()
	for _, a := range additions {
		if err := l.writeIndex(a.segment.segmentID, a.at, a.entries); err != nil {
			return err
		}
		l.mu.Lock()
		if a.segment.saved >= a.at {
			a.segment.saved = a.at + len(a.entries)
		}
		l.mu.Unlock()
	}
	return nil
}

func (l *Log) writeIndex(id segmentID, at int, entries index) error {
	data := make([]byte, 0, len(entries)*entryBytes)
	for _, e := range entries {
		data = e.appendTo(data)
	}
	disk, name := l.options.Files.FS(), l.segmentName(id, indexSuffix)
	f, err := disk.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		f, err = disk.Create(name)
	}
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, int64(at)*entryBytes); err == nil {
		// Without it, recovery from a power cut might have to read the whole segment.
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
