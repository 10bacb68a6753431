package history

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func randomEvent(rng *rand.Rand, prev Event) Event {
	e := prev
	e.Kind = max(e.Kind, Send)
	e.Msg++
	e.Pos.Offset = nextOffset(e.Pos.Offset)
	switch rng.IntN(14) {
	case 0:
		e.Kind, e.Outcome = Kind(1+rng.IntN(int(kinds)-1)), Outcome(rng.IntN(5))
		e.View, e.Cause = View(rng.Uint32()), Cause(rng.IntN(4))
	case 1:
		e.At = time.Duration(rng.Int64N(1<<40)) * time.Microsecond
	case 2:
		e.Began = time.Duration(rng.Int64N(1<<40)) * time.Microsecond
	case 3:
		e.Msg = MessageID(rng.Uint64())
	case 4:
		e.Pos = Position{int32(rng.Uint32()), int32(rng.Uint32()), int64(rng.Uint64())}
	case 5:
		e.Pos.Offset = NoOffset
	case 6:
		e.Key = rng.Uint32()
	case 7:
		e.Txn, e.Generation = TxnID(rng.Uint64()), int32(rng.Uint32())
	case 8:
		e.Tag = rng.Uint64()
	case 9:
		e.Output = MessageID(rng.Uint64())
	}
	return e
}

var testHeader = Header{
	Topics:        []string{"a", "b"},
	Subscriptions: 2,
	Promise:       Promise{NoLoss: Guarantee{Unless: []Cause{Failover, PowerCut}}, Order: Guarantee{Waived: true}},
}

func writeRandom(t *testing.T, events int) (file []byte, byProcess [][]Event) {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, testHeader)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	processes := []*Process{w.NewProcess(), w.NewNamedProcess("second"), w.NewProcess()}
	byProcess = make([][]Event, len(processes))
	last := make([]Event, len(processes))
	for range events {
		p := rng.IntN(len(processes))
		last[p] = randomEvent(rng, last[p])
		processes[p].Record(&last[p])
		byProcess[p] = append(byProcess[p], last[p])
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), byProcess
}

func readAll(file []byte) (Header, [][]Event, error) {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return Header{}, nil, err
	}
	got := make([][]Event, 3)
	err = r.Scan(func(process uint32, events []Event) error {
		got[process] = append(got[process], events...)
		return nil
	})
	return r.Header, got, err
}

func TestEventsComeBackAsRecorded(t *testing.T) {
	file, want := writeRandom(t, 50_000)
	header, got, err := readAll(file)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(header, testHeader) {
		t.Errorf("header is %+v, want %+v", header, testHeader)
	}
	for p := range want {
		if !slices.Equal(got[p], want[p]) {
			t.Errorf("process %d came back changed", p)
		}
	}
}

func TestScanProcessReadsOneProcess(t *testing.T) {
	file, want := writeRandom(t, 50_000)
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	var got []Event
	err = r.ScanProcess(1, func(_ uint32, events []Event) error {
		got = append(got, events...)
		return nil
	})
	if err != nil || !slices.Equal(got, want[1]) {
		t.Errorf("got %d events and error %v, want the %d of process 1", len(got), err, len(want[1]))
	}
}

func TestEveryTruncationAndFlippedBitIsRefused(t *testing.T) {
	file, _ := writeRandom(t, 100)
	for n := range file {
		if _, _, err := readAll(file[:n]); err == nil {
			t.Fatalf("the first %d of %d bytes passed for a history", n, len(file))
		}
		for bit := range 8 {
			damaged := bytes.Clone(file)
			damaged[n] ^= 1 << bit
			if _, _, err := readAll(damaged); err == nil {
				t.Fatalf("flipping bit %d of byte %d went unnoticed", bit, n)
			}
		}
	}
}

// flakyDisk fails one write, as a disk does that fills and is then given room.
type flakyDisk struct {
	bytes.Buffer
	failNext bool
}

var errDiskFull = errors.New("disk full")

func (d *flakyDisk) Write(b []byte) (int, error) {
	if d.failNext {
		d.failNext = false
		return 0, errDiskFull
	}
	return d.Buffer.Write(b)
}

func TestAHistoryThatDroppedEventsIsNeverComplete(t *testing.T) {
	var disk flakyDisk
	w, err := NewWriter(&disk, testHeader)
	if err != nil {
		t.Fatal(err)
	}
	disk.failNext = true
	p := w.NewProcess()
	for i := range 3 * blockBytes {
		p.Record(&Event{Kind: Send, Msg: MessageID(i)})
	}
	if err := w.Close(); !errors.Is(err, errDiskFull) {
		t.Errorf("Close returned %v, want the disk's error", err)
	}
	if _, _, err := readAll(disk.Bytes()); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("reading gave %v, want it refused as truncated", err)
	}
}

func TestABatchTakesAByteAnEventAndNoAllocation(t *testing.T) {
	var out bytes.Buffer
	out.Grow(1 << 20)
	w, err := NewWriter(&out, Header{})
	if err != nil {
		t.Fatal(err)
	}
	p := w.NewProcess()
	e := Event{Kind: Read, Outcome: OK, At: time.Second}
	const events = 100_000
	allocs := testing.AllocsPerRun(events, func() {
		e.Msg++
		e.Pos.Offset++
		p.Record(&e)
	})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if allocs != 0 || out.Len() > events*101/100 {
		t.Errorf("%d events took %d bytes and %v allocations each", events, out.Len(), allocs)
	}
}
