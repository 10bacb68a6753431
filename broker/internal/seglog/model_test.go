package seglog

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// model is a log beside the plain list of batches that it should equal.
type model struct {
	disk         *vfs.Mem
	log          *Log
	segmentBytes int64
	batches      []kmsg.RecordBatch // the readable ones
	start, end   int64
	durable      int64
	epoch        int32
	sequence     int32
}

func TestLogMatchesModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{disk: vfs.NewMem(), segmentBytes: rapid.SampledFrom([]int64{300, 20_000, 1 << 20}).Draw(t, "segmentBytes")}
		m.log = reopen(t, m.disk, m.segmentBytes)
		t.Repeat(map[string]func(*rapid.T){
			"append": m.append, "read": m.read, "find": m.find, "trim": m.trim, "powerCut": m.powerCut, "": m.check,
			"replicate": m.replicate, "truncate": m.truncate, "reset": m.reset,
			"sync":       func(t *rapid.T) { must(t, m.log.Sync()); m.durable = m.end },
			"checkpoint": func(t *rapid.T) { must(t, m.log.Checkpoint()); m.log.Shed(0); m.log.Shed(0) },
			"kill":       func(t *rapid.T) { m.disk = m.disk.Kill(); m.restart(t) },
			"close": func(t *rapid.T) {
				if m.end > 0 && rapid.Bool().Draw(t, "large") {
					m.log.bytesToReplay = worthCheckpointingBytes
				}
				must(t, m.log.Close())
				m.disk, m.durable = m.disk.PowerCut(nil), m.end
				m.restart(t)
			},
		})
	})
}

func (m *model) restart(t *rapid.T) {
	m.log = reopen(t, m.disk, m.segmentBytes)
	m.epoch++
}

// extend adds batches to the model alone, the first of them at offset, and returns them.
func (m *model) extend(t *rapid.T, offset int64) []kmsg.RecordBatch {
	value := strings.Repeat("x", rapid.SampledFrom([]int{1, 100, 3000}).Draw(t, "valueBytes"))
	luck := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	before := len(m.batches)
	for range 1 + luck.IntN(min(80, int(min(m.segmentBytes, 10_000))/len(value)+2)) {
		values := slices.Repeat([]string{value}, int(m.end-offset)+1+luck.IntN(3))
		b := batchtest.From(1, 0, m.sequence, batchtest.Values(luck.Int64N(1000), values...))
		b.FirstOffset, b.PartitionLeaderEpoch = offset, m.epoch
		offset = nextOffset(b)
		m.batches, m.end, m.sequence = append(m.batches, b), offset, m.sequence+b.NumRecords
	}
	return m.batches[before:]
}

func (m *model) append(t *rapid.T) {
	for _, b := range m.extend(t, m.end) {
		if got := add(t, m.log, m.epoch, b); got.BaseOffset != b.FirstOffset || got.Duplicate {
			t.Fatalf("appended %+v at %d", got, b.FirstOffset)
		}
	}
}

func (m *model) replicate(t *rapid.T) {
	offset := m.end
	if m.start == m.end {
		offset -= rapid.Int64Range(0, min(m.end, 2)).Draw(t, "overlap")
	}
	m.epoch += rapid.Int32Range(0, 1).Draw(t, "elections")
	var data []byte
	for _, b := range m.extend(t, offset) {
		data = append(data, batchtest.Encode(b)...)
	}
	err := m.log.AppendReplicated(data, Source{Epoch: m.epoch}, 0)
	must(t, err)
}

func (m *model) truncate(t *rapid.T) {
	offset := rapid.Int64Range(max(m.start-1, 0), m.end+1).Draw(t, "offset")
	must(t, m.log.Truncate(offset))
	if offset > m.start && offset >= m.end {
		return
	}
	m.batches = slices.DeleteFunc(m.batches, func(b kmsg.RecordBatch) bool { return nextOffset(b) > offset })
	m.start = min(m.start, offset)
	m.end = m.start
	if n := len(m.batches); n > 0 {
		m.end = nextOffset(m.batches[n-1])
	}
	m.checkCut(t)
	m.resumeSequence(t)
}

func (m *model) reset(t *rapid.T) {
	m.start = rapid.Int64Range(0, m.end+10).Draw(t, "offset")
	m.batches, m.end = nil, m.start
	must(t, m.log.Reset(m.start))
	m.checkCut(t)
}

func (m *model) checkCut(t *rapid.T) {
	m.durable = m.end
	if m.log.SyncedOffset() != m.end || len(m.batches) == 0 && len(m.log.Epochs()) > 0 {
		t.Fatalf("cut at %d, the log is synced to %d with epochs %v", m.end, m.log.SyncedOffset(), m.log.Epochs())
	}
}

func (m *model) trim(t *rapid.T) {
	m.start = rapid.Int64Range(m.start, m.end).Draw(t, "start")
	must(t, m.log.Trim(m.start))
	m.batches = slices.DeleteFunc(m.batches, func(b kmsg.RecordBatch) bool { return nextOffset(b) <= m.start })
}

// powerCut strikes in the middle of a trim, a checkpoint or a recovery, or after them all.
func (m *model) powerCut(t *rapid.T) {
	luck := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	var survivor *vfs.Mem
	countdown := luck.IntN(30)
	m.disk.Intercept(func(vfs.Op, string) error {
		if countdown--; countdown == -1 {
			survivor = m.disk.PowerCut(luck)
		}
		return nil
	})
	trimTo := m.start
	switch luck.IntN(3) {
	case 0:
		trimTo = rapid.Int64Range(m.start, m.end).Draw(t, "start")
		must(t, m.log.Trim(trimTo))
	case 1:
		must(t, m.log.Checkpoint())
	case 2:
		reopen(t, m.disk, m.segmentBytes)
	}
	if survivor == nil {
		survivor, m.start = m.disk.PowerCut(luck), trimTo
	}
	m.disk = survivor
	m.restart(t)
	start, end := m.log.StartOffset(), m.log.EndOffset()
	if start != m.start && start != trimTo || end < m.durable || end > m.end {
		t.Fatalf("recovered %d to %d, from %d to %d with %d durable", start, end, m.start, m.end, m.durable)
	}
	m.batches = slices.DeleteFunc(m.batches, func(b kmsg.RecordBatch) bool { return nextOffset(b) <= start || nextOffset(b) > end })
	m.start, m.end = start, end
	m.resumeSequence(t)
}

func (m *model) resumeSequence(t *rapid.T) {
	if n := len(m.batches); n > 0 {
		m.sequence = m.batches[n-1].FirstSequence + m.batches[n-1].NumRecords
	} else if m.end > 0 {
		// The last surviving batch was trimmed, so the model no longer knows its sequence.
		m.log.producers = producer.Table{}
		m.log.takeSnapshot()
		must(t, m.log.Checkpoint())
	}
}

func (m *model) read(t *rapid.T) {
	if len(m.batches) == 0 {
		t.Skip()
	}
	first := rapid.IntRange(0, len(m.batches)-1).Draw(t, "first")
	last := rapid.IntRange(first, len(m.batches)-1).Draw(t, "last")
	q := Query{
		Offset: nextOffset(m.batches[first]) - 1, Limit: nextOffset(m.batches[last]),
		MaxBytes: rapid.Int64Range(0, 40_000).Draw(t, "maxBytes"), AtLeastOne: rapid.Bool().Draw(t, "atLeastOne"),
	}
	segmentEnd := m.log.segments[m.log.segmentAfter(q.Offset)].next
	var want []byte
	for _, b := range m.batches[first : last+1] {
		data := batchtest.Encode(b)
		if b.FirstOffset >= segmentEnd || int64(len(want)+len(data)) > q.MaxBytes && (want != nil || !q.AtLeastOne) {
			break
		}
		want = append(want, data...)
	}
	slice, err := m.log.Read(q)
	must(t, err)
	if got := bytesOf(t, slice.Span); !bytes.Equal(got, want) {
		t.Fatalf("%+v gave %d bytes, want %d", q, len(got), len(want))
	}
}

func (m *model) find(t *rapid.T) {
	floor := batch.Stamp{Offset: m.start, Timestamp: 1000 - rapid.Int64Range(0, 1000).Draw(t, "age")}
	var want []byte
	if i := slices.IndexFunc(m.batches, func(b kmsg.RecordBatch) bool { return b.MaxTimestamp >= floor.Timestamp }); i >= 0 {
		want = batchtest.Encode(m.batches[i])
	}
	span, err := m.log.FindByTime(floor)
	must(t, err)
	if !bytes.Equal(bytesOf(t, span), want) {
		t.Fatalf("found the wrong batch for %+v", floor)
	}
}

func (m *model) check(t *rapid.T) {
	got := readAll(t, m.log)
	same := func(a, b kmsg.RecordBatch) bool {
		return a.FirstOffset == b.FirstOffset && a.PartitionLeaderEpoch == b.PartitionLeaderEpoch && bytes.Equal(a.Records, b.Records)
	}
	if m.log.StartOffset() != m.start || m.log.EndOffset() != m.end || !slices.EqualFunc(got, m.batches, same) {
		t.Fatalf("the log has %d batches from %d to %d, want %d from %d to %d",
			len(got), m.log.StartOffset(), m.log.EndOffset(), len(m.batches), m.start, m.end)
	}
	epochs := m.log.Epochs()
	if last, end := m.log.Tip(); end != m.end || len(m.batches) > 0 && last != m.batches[len(m.batches)-1].PartitionLeaderEpoch {
		t.Fatalf("the tip is epoch %d at %d", last, end)
	}
	for i, b := range m.batches {
		if epoch := m.log.EpochAt(nextOffset(b) - 1); epoch != b.PartitionLeaderEpoch {
			t.Fatalf("offset %d is of epoch %d, want %d", b.FirstOffset, epoch, b.PartitionLeaderEpoch)
		}
		if i+1 == len(m.batches) || m.batches[i+1].PartitionLeaderEpoch != b.PartitionLeaderEpoch {
			if _, end := m.log.EndOfEpoch(b.PartitionLeaderEpoch); end != nextOffset(b) || !slices.Contains(epochs, EpochEnd{b.PartitionLeaderEpoch, end}) {
				t.Fatalf("epoch %d ends at %d among %v, want %d", b.PartitionLeaderEpoch, end, epochs, nextOffset(b))
			}
		}
		if i >= len(m.batches)-5 {
			if retry := add(t, m.log, m.epoch, b); !retry.Duplicate || retry.BaseOffset != b.FirstOffset {
				t.Fatalf("a retry of offset %d gave %+v", b.FirstOffset, retry)
			}
		}
	}
}
