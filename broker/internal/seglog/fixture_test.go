package seglog

import (
	"log/slog"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const dir = "log"

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// optionsFor allows two open files, so that every test also reopens them.
func optionsFor(disk vfs.FS, segmentBytes int64) Options {
	return Options{Files: vfs.NewPool(disk, 2), Logger: slog.New(slog.DiscardHandler), SegmentBytes: segmentBytes, SegmentMillis: math.MaxInt64}
}

func reopen(t failer, disk vfs.FS, segmentBytes int64) *Log {
	t.Helper()
	if _, err := disk.List(dir); err != nil {
		return New(dir, optionsFor(disk, segmentBytes))
	}
	l, err := Open(dir, optionsFor(disk, segmentBytes), 0)
	must(t, err)
	return l
}

func add(t failer, l *Log, epoch int32, b kmsg.RecordBatch) Appended {
	t.Helper()
	appended, err := l.Append(batchtest.Encode(b), epoch, producer.Terms{}, 0)
	must(t, err)
	return appended
}

func bytesOf(t failer, span vfs.Span) []byte {
	t.Helper()
	defer span.Release()
	data := make([]byte, span.Len())
	if len(data) > 0 {
		must(t, span.Read(data, 0))
	}
	return data
}

func readAll(t failer, l *Log) (batches []kmsg.RecordBatch) {
	t.Helper()
	for offset := l.StartOffset(); offset < l.EndOffset(); {
		slice, err := l.Read(Query{Offset: offset, Limit: l.EndOffset(), MaxBytes: math.MaxInt32})
		must(t, err)
		batches = append(batches, batchtest.Decode(bytesOf(t, slice.Span))...)
		offset = nextOffset(batches[len(batches)-1])
	}
	return batches
}

func nextOffset(b kmsg.RecordBatch) int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }
