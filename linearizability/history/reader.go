package history

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrMalformed is wrapped by every error that is the fault of a history's
// contents, and not of the disk.
var ErrMalformed = errors.New("malformed history")

type malformed struct{ error }

func (e malformed) Unwrap() []error { return []error{e.error, ErrMalformed} }

func malformedf(format string, args ...any) error { return malformed{fmt.Errorf(format, args...)} }

// Reader reads a complete history file, as often as needed, a block at a time.
type Reader struct {
	Header Header
	Names  Names

	in     io.ReaderAt
	size   int64
	file   io.Closer
	blocks []blockRef
}

// visitEvents keeps the events of one visit in the processor's cache.
const visitEvents = 256

type blockRef struct {
	at      int64
	bytes   uint32
	process uint32
}

// Visit is given consecutive events of a process, which are valid until it returns. An error
// ends the scan.
type Visit func(process uint32, events []Event) error

// NewReader opens the compact history in the first size bytes of in. It refuses a
// truncated one. Damage within a block is found when that block is scanned.
func NewReader(in io.ReaderAt, size int64) (*Reader, error) {
	preamble := make([]byte, preambleBytes)
	n, err := in.ReadAt(preamble, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	if n < preambleBytes {
		return nil, malformedf("the history is truncated at byte %d", n)
	}
	if string(preamble[:len(magic)]) != magic {
		return nil, malformedf("not a brokerlab history")
	}
	if v := binary.LittleEndian.Uint32(preamble[len(magic):]); v != formatVersion {
		return nil, malformedf("the history has format version %d, and this brokerlab reads version %d", v, formatVersion)
	}
	r := &Reader{in: in, size: size}
	if err := r.index(size); err != nil {
		return nil, err
	}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) index(size int64) error {
	frame := make([]byte, frameBytes)
	for at := int64(preambleBytes); ; {
		if at+frameBytes > size {
			return malformedf("the history is truncated at byte %d", size)
		}
		if n, err := r.in.ReadAt(frame, at); n < frameBytes {
			return fmt.Errorf("reading the history at byte %d: %w", at, err)
		}
		ref := blockRef{at, binary.LittleEndian.Uint32(frame), binary.LittleEndian.Uint32(frame[4:])}
		if ref.bytes > maxPayloadBytes {
			return malformedf("the history is damaged at byte %d: a block claims %d bytes", at, ref.bytes)
		}
		at += frameBytes + int64(ref.bytes)
		if ref.process == namesProcess {
			if err := r.readNames(ref, size); err != nil {
				return err
			}
			continue
		}
		if ref.process != endProcess {
			r.blocks = append(r.blocks, ref)
			continue
		}
		if at != size {
			return malformedf("the history is damaged at byte %d: its end block is not at its end", ref.at)
		}
		_, err := r.readBlock(ref, nil)
		return err
	}
}

func (r *Reader) readHeader() error {
	if len(r.blocks) == 0 || r.blocks[0].process != headerProcess {
		return malformedf("the history is damaged at byte %d: no header", preambleBytes)
	}
	block, err := r.readBlock(r.blocks[0], nil)
	if err != nil {
		return err
	}
	r.blocks = r.blocks[1:]
	if err := json.Unmarshal(block[frameBytes:], &r.Header); err != nil {
		return malformedf("the history's header is malformed: %w", err)
	}
	if err := r.Header.validate(); err != nil {
		return malformedf("the history's header is malformed: %w", err)
	}
	return nil
}

func (r *Reader) readNames(ref blockRef, size int64) error {
	if ref.at+frameBytes+int64(ref.bytes) > size {
		return malformedf("the history is truncated at byte %d", size)
	}
	block, err := r.readBlock(ref, nil)
	if err != nil {
		return err
	}
	if !r.Names.decode(block[frameBytes:]) {
		return malformedf("the history is damaged at byte %d: malformed names", ref.at)
	}
	return nil
}

func (r *Reader) readBlock(ref blockRef, buf []byte) ([]byte, error) {
	size := frameBytes + int(ref.bytes)
	buf = slices.Grow(buf[:0], size)[:size]
	if n, err := r.in.ReadAt(buf, ref.at); n < size {
		return nil, fmt.Errorf("reading the history at byte %d: %w", ref.at, err)
	}
	if binary.LittleEndian.Uint32(buf[8:]) != blockChecksum(buf) {
		return nil, malformedf("the history is damaged at byte %d: wrong checksum", ref.at)
	}
	return buf, nil
}

// Scan visits every event.
func (r *Reader) Scan(visit Visit) error {
	return r.scan(func(uint32) bool { return true }, visit)
}

// ScanProcess visits the events of one process, and reads no others.
func (r *Reader) ScanProcess(process uint32, visit Visit) error {
	return r.scan(func(p uint32) bool { return p == process }, visit)
}

func (r *Reader) scan(wanted func(process uint32) bool, visit Visit) error {
	var block []byte
	events := make([]Event, 0, visitEvents)
	for _, ref := range r.blocks {
		if !wanted(ref.process) {
			continue
		}
		var err error
		if block, err = r.readBlock(ref, block); err != nil {
			return err
		}
		for d := (&decoder{rest: block[frameBytes:]}); len(d.rest) > 0; {
			e, err := d.next()
			if err != nil {
				return malformedf("the history is damaged at byte %d: %w", ref.at+int64(len(block)-len(d.rest)), err)
			}
			if events = append(events, *e); len(events) < visitEvents && len(d.rest) > 0 {
				continue
			}
			if err := visit(ref.process, events); err != nil {
				return err
			}
			events = events[:0]
		}
	}
	return nil
}
