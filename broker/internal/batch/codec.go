package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// Codec is a compression format, numbered as in a batch's attributes.
type Codec int8

// The codecs of the protocol.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var errInflatesTooFar = errors.New("the records are too large once decompressed")

// inflater decompresses one batch at a time and keeps its buffers for the next.
type inflater struct {
	limit  int
	out    []byte
	source bytes.Reader
	gzip   gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

// inflate leaves the decompressed bytes in f.out.
func (f *inflater) inflate(codec Codec, compressed []byte) error {
	return f.inflateAfter(nil, codec, compressed)
}

// refuse turns an error of inflate into one for a producer.
func (f *inflater) refuse(err error) error {
	if errors.Is(err, errInflatesTooFar) {
		return refusal.New(kerr.MessageTooLarge, "the records exceed %d bytes once decompressed", f.limit)
	}
	return refusal.New(kerr.InvalidRecord, "the records cannot be decompressed: %v", err)
}

// inflateAfter leaves head and then the decompressed bytes in f.out.
func (f *inflater) inflateAfter(head []byte, codec Codec, compressed []byte) error {
	f.out = append(f.out[:0], head...)
	f.source.Reset(compressed)
	defer f.source.Reset(nil)
	switch codec {
	case Gzip:
		if err := f.gzip.Reset(&f.source); err != nil {
			return err
		}
		return f.drain(&f.gzip)
	case Snappy:
		return f.inflateSnappy(compressed)
	case LZ4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.lz4.Reset(&f.source)
		return f.drain(f.lz4)
	case Zstd:
		return f.inflateZstd(compressed)
	default:
		return fmt.Errorf("unknown compression codec %d", codec)
	}
}

func (f *inflater) drain(r io.Reader) error {
	for {
		if len(f.out) == cap(f.out) {
			f.grow()
		}
		n, err := r.Read(f.out[len(f.out):cap(f.out)])
		f.out = f.out[:len(f.out)+n]
		switch {
		case len(f.out) > f.limit:
			return errInflatesTooFar
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// grow goes to the limit in one step once the output is large, since each doubling leaves as much garbage.
func (f *inflater) grow() {
	const least, large = 64 << 10, 16 << 20
	more := f.limit + 1 - len(f.out)
	if len(f.out) < large {
		more = min(more, max(len(f.out), least))
	}
	f.out = slices.Grow(f.out, more)
}

func (f *inflater) inflateZstd(compressed []byte) (err error) {
	if f.zstd == nil {
		f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(f.limit)))
		if err != nil {
			return err
		}
	}
	f.out, err = f.zstd.DecodeAll(compressed, f.out)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return errInflatesTooFar
	}
	return err
}

// Java clients wrap snappy blocks in a stream: this mark, two version numbers,
// then blocks that each follow their length. Other clients send one bare block.
const (
	snappyStreamMark        = "\x82SNAPPY\x00"
	snappyStreamHeaderBytes = 16
)

func (f *inflater) inflateSnappy(compressed []byte) error {
	if len(compressed) < snappyStreamHeaderBytes || !bytes.HasPrefix(compressed, []byte(snappyStreamMark)) {
		return f.appendSnappyBlock(compressed)
	}
	for rest := compressed[snappyStreamHeaderBytes:]; len(rest) > 0; {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if err := f.appendSnappyBlock(rest[4:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (f *inflater) appendSnappyBlock(block []byte) error {
	size, err := snappy.DecodedLen(block)
	if err != nil {
		return err
	}
	at := len(f.out)
	if size > f.limit-at {
		return errInflatesTooFar
	}
	f.out = slices.Grow(f.out, size)[:at+size]
	// The lenient decoder also takes extensions that consumers could not read.
	_, err = snappy.DecodeStrict(f.out[at:], block)
	return err
}
