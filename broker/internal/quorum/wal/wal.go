// Package wal owns the file in which a node keeps its share of the quorum: a
// first record that is replaced atomically, and records appended after it.
//
// Each record's header says how much of the file had been synced when it was
// written. So an unreadable record is known to be damaged, and not merely torn
// by a power cut, if any later header says that it had been synced.
package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// ErrDamaged reports that something which had been synced cannot be read.
var ErrDamaged = errors.New("damaged")

const (
	// The last byte is the version of the format.
	magic = "BLQUORUM\x00\x01"
	// A header holds its own position and the synced length, 8 bytes each, then
	// the record's length, the record's checksum and its own checksum, 4 each.
	headerBytes = 28
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Read returns the file's records, without a torn tail. There is at least one.
func Read(fs vfs.FS, name string) ([][]byte, error) {
	data, err := vfs.ReadFile(fs, name)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, fmt.Errorf("%s is %w at its start, or from another version", name, ErrDamaged)
	}
	var records [][]byte
	at := len(magic)
	for {
		record, ok := recordAt(data, at)
		if !ok {
			break
		}
		records = append(records, record)
		at += headerBytes + len(record)
	}
	if len(records) == 0 || wasSynced(data, at) {
		return nil, fmt.Errorf("%s is %w at byte %d", name, ErrDamaged, at)
	}
	return records, nil
}

type header struct {
	syncedBytes      uint64
	length, checksum uint32
}

func headerAt(data []byte, at int) (header, bool) {
	h, order := data[at:], binary.BigEndian
	if len(h) < headerBytes || order.Uint64(h) != uint64(at) || order.Uint32(h[24:]) != crc32.Checksum(h[:24], castagnoli) {
		return header{}, false
	}
	return header{order.Uint64(h[8:]), order.Uint32(h[16:]), order.Uint32(h[20:])}, true
}

func recordAt(data []byte, at int) ([]byte, bool) {
	h, ok := headerAt(data, at)
	if !ok || int64(h.length) > int64(len(data)-at-headerBytes) {
		return nil, false
	}
	record := data[at+headerBytes:][:h.length]
	return record, crc32.Checksum(record, castagnoli) == h.checksum
}

func wasSynced(data []byte, position int) bool {
	for at := position + 1; at < len(data); at++ {
		if h, ok := headerAt(data, at); ok && h.syncedBytes > uint64(position) {
			return true
		}
	}
	return false
}

func appendRecord(buf []byte, at, syncedBytes int64, record []byte) []byte {
	start, order := len(buf), binary.BigEndian
	buf = order.AppendUint64(buf, uint64(at))
	buf = order.AppendUint64(buf, uint64(syncedBytes))
	buf = order.AppendUint32(buf, uint32(len(record)))
	buf = order.AppendUint32(buf, crc32.Checksum(record, castagnoli))
	buf = order.AppendUint32(buf, crc32.Checksum(buf[start:], castagnoli))
	return append(buf, record...)
}

// Writer appends to a file. After an error it is good only for Close.
type Writer struct {
	file                           vfs.File
	firstBytes, bytes, syncedBytes int64
}

// Replace durably sets the file's content to one record. A crash leaves the old content or the new.
func Replace(fs vfs.FS, name string, first []byte) (*Writer, error) {
	data := appendRecord([]byte(magic), int64(len(magic)), 0, first)
	if err := vfs.Replace(fs, name, data); err != nil {
		return nil, err
	}
	file, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	size := int64(len(data))
	return &Writer{file: file, firstBytes: size, bytes: size, syncedBytes: size}, nil
}

// Append adds a record, which is durable after the next Sync.
func (w *Writer) Append(record []byte) error {
	n, err := w.file.WriteAt(appendRecord(nil, w.bytes, w.syncedBytes, record), w.bytes)
	w.bytes += int64(n)
	return err
}

// Sync makes every record durable.
func (w *Writer) Sync() error {
	if err := w.file.Sync(); err != nil {
		return err
	}
	w.syncedBytes = w.bytes
	return nil
}

// Size returns how many bytes Replace wrote, and how many have been appended since.
func (w *Writer) Size() (first, appended int64) { return w.firstBytes, w.bytes - w.firstBytes }

// Close closes the file without syncing it.
func (w *Writer) Close() error { return w.file.Close() }
