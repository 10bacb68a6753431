package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// deflater keeps each codec's tables from one batch to the next.
type deflater struct {
	gzip *gzip.Writer
	lz4  *lz4.Writer
	zstd *zstd.Encoder
}

var deflaters = sync.Pool{New: func() any { return new(deflater) }}

// Compress appends records to dst, in a form of the codec that every client reads.
func Compress(dst []byte, codec Codec, records []byte) (_ []byte, err error) {
	f := deflaters.Get().(*deflater)
	defer deflaters.Put(f)
	switch codec {
	case Uncompressed:
		return append(dst, records...), nil
	case Gzip:
		if f.gzip == nil {
			f.gzip = gzip.NewWriter(nil)
		}
		return appendStream(dst, f.gzip, records)
	case Snappy:
		return appendSnappyStream(dst, records), nil
	case LZ4:
		if f.lz4 == nil {
			w := lz4.NewWriter(nil)
			// A Java consumer allocates a whole block for each batch.
			if err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)); err != nil {
				return nil, err
			}
			f.lz4 = w
		}
		return appendStream(dst, f.lz4, records)
	case Zstd:
		if f.zstd == nil {
			if f.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)); err != nil {
				return nil, err
			}
		}
		return f.zstd.EncodeAll(records, dst), nil
	default:
		return nil, fmt.Errorf("unknown compression codec %d", codec)
	}
}

type streamCompressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

func appendStream(dst []byte, w streamCompressor, records []byte) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, err := w.Write(records)
	err = errors.Join(err, w.Close())
	dst, *out = out.Bytes(), bytes.Buffer{} // the pooled compressor still points at out
	return dst, err
}

// appendSnappyStream writes the Java client's framing, as Kafka does.
func appendSnappyStream(dst, records []byte) []byte {
	const blockBytes, versions = 32 << 10, "\x00\x00\x00\x01\x00\x00\x00\x01"
	dst = append(dst, snappyStreamMark+versions...)
	for plain := range slices.Chunk(records, blockBytes) {
		dst = slices.Grow(dst, 4+snappy.MaxEncodedLen(len(plain)))
		block := snappy.Encode(dst[len(dst)+4:cap(dst)], plain)
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(block))), block...)
	}
	return dst
}
