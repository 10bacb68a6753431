package batch

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
)

// ErrDamaged reports stored bytes that are not a whole batch with a good checksum.
var ErrDamaged = errors.New("incomplete or damaged batch")

const maxScanBufferBytes = 256 << 10

// Scanner verifies stored batches one after another. It streams them, so a
// damaged length field costs no memory.
type Scanner struct {
	source    *bufio.Reader
	remaining int64
	head      [markerBytesLimit]byte
}

// NewScanner scans the bytes of file between the positions from and to.
func NewScanner(file io.ReaderAt, from, to int64) *Scanner {
	section := io.NewSectionReader(file, from, to-from)
	return &Scanner{source: bufio.NewReaderSize(section, int(min(to-from, maxScanBufferBytes))), remaining: to - from}
}

// Next returns the header of the next batch, valid until the following call.
// A marker comes whole.
// The scan ends with io.EOF, ErrDamaged, or the error of a failed read.
func (s *Scanner) Next() (Batch, error) {
	if s.remaining == 0 {
		return nil, io.EOF
	}
	if s.remaining < HeaderBytes {
		return nil, ErrDamaged
	}
	header := Batch(s.head[:HeaderBytes])
	if _, err := io.ReadFull(s.source, header); err != nil {
		return nil, err
	}
	if !header.Plausible() || header.Size() > s.remaining {
		return nil, ErrDamaged
	}
	if header.Control() && header.Size() <= markerBytesLimit {
		header = s.head[:header.Size()]
		if _, err := io.ReadFull(s.source, header[HeaderBytes:]); err != nil {
			return nil, err
		}
	}
	crc := header.computedCRC()
	for left := int(header.Size()) - len(header); left > 0; {
		chunk, err := s.source.Peek(min(left, s.source.Size()))
		if err != nil {
			return nil, err
		}
		crc = crc32.Update(crc, castagnoli, chunk)
		left -= len(chunk)
		_, _ = s.source.Discard(len(chunk)) // cannot fail after Peek
	}
	if crc != header.storedCRC() {
		return nil, ErrDamaged
	}
	s.remaining -= header.Size()
	return header, nil
}

// First returns the batch that data begins with, or ErrDamaged.
func First(data []byte) (Batch, error) {
	b := Batch(data)
	if len(b) < HeaderBytes || !b.Plausible() || b.Size() > int64(len(b)) {
		return nil, ErrDamaged
	}
	if b = b[:b.Size()]; b.storedCRC() != b.computedCRC() {
		return nil, ErrDamaged
	}
	return b, nil
}
