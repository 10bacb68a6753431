package server

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	budgetBytes = 4 << 20
	frameBytes  = 128 << 10
	// How many such frames fit each bound.
	inMemory      = budgetBytes / 2 / frameBytes
	perConnection = budgetBytes / connectionsToFill / frameBytes
	perNode       = budgetBytes / frameBytes
)

func underPressure(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, Options{MaxConnections: 100, MaxQueuedBytes: budgetBytes})
		defer close(r.proceed)
		test(t, r)
	})
}

func frames(key int16, size, count int) []byte {
	frame := make([]byte, 4+size)
	binary.BigEndian.PutUint32(frame, uint32(size))
	binary.BigEndian.PutUint16(frame[4:], uint16(key))
	return bytes.Repeat(frame, count)
}

// wantServedCount checks how many requests were served since the last call.
func (r *rig) wantServedCount(what string, want int) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.served) != want {
		r.t.Fatalf("%s: served %d requests, want %d", what, len(r.served), want)
	}
	r.served = nil
}

func TestFloodWaitsForMemoryAndLosesNothing(t *testing.T) {
	underPressure(t, func(_ *testing.T, r *rig) {
		for range 3 * inMemory {
			r.write(frames(blocking, frameBytes, 1))
		}
		r.wantServedCount("the flood", inMemory)
		r.wantReplies(r.send(instant), 0)
		r.wantServedCount("a small request", 1)
		time.Sleep(2 * wire.StallTimeout) // waiting for memory is no fault of the peer's
		for range 2 * inMemory {
			r.proceed <- struct{}{}
			r.wantServedCount("after one request ended", 1)
		}
	})
}

func TestHugeRequestsHoldUpNoOrdinaryOne(t *testing.T) {
	underPressure(t, func(_ *testing.T, r *rig) {
		for range 4 {
			r.write(frames(blocking, budgetBytes/4, 1))
		}
		r.wantServedCount("huge requests", 2)
		r.write(frames(instant, frameBytes, 1))
		r.wantServedCount("an ordinary request", 1)
	})
}

func TestRequestLargerThanTheBudgetIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, Options{MaxConnections: 1, MaxQueuedBytes: 1})
		r.wantReplies(r.write(frames(overlappingInstant, frameBytes, 2)), 0, 0)
	})
}

func TestUnansweredWritesAreBoundedPerConnectionAndPerNode(t *testing.T) {
	underPressure(t, func(t *testing.T, r *rig) {
		flood := frames(overlappingDeferring, frameBytes, 2*perConnection)
		var conns []net.Conn
		for range perNode / perConnection {
			conns = append(conns, r.write(flood))
			r.wantServedCount("a connection while the node has room", perConnection)
		}
		conns = append(conns, r.write(flood))
		r.wantServedCount("a connection once the node is full", 1)

		for _, conn := range conns {
			go func() { _, _ = io.Copy(io.Discard, conn) }()
		}
		for range len(conns) * 2 * perConnection {
			r.proceed <- struct{}{}
		}
		if synctest.Wait(); r.server.backlog.bytes.Load() != 0 {
			t.Errorf("%d bytes are left in the backlog", r.server.backlog.bytes.Load())
		}
	})
}

func TestProducersThatTakeNoRepliesSlowNobodyElse(t *testing.T) {
	underPressure(t, func(_ *testing.T, r *rig) {
		flood := frames(overlappingDeferring, frameBytes, 2*perConnection)
		for range perNode / perConnection {
			r.write(flood)
			r.proceed <- struct{}{}
		}
		time.Sleep(2 * stalledAfter)
		r.wantServedCount("the stalled producers", perNode)
		r.write(flood)
		r.wantServedCount("another producer", perConnection)
	})
}

func TestHalfSentRequestsGiveWayOnlyWhenTheirMemoryIsWanted(t *testing.T) {
	underPressure(t, func(t *testing.T, r *rig) {
		whole := frames(instant, frameBytes, 1)
		slow := r.write(whole[:frameBytes/2])
		r.wantReplies(r.write(whole), 0)
		time.Sleep(wire.StallTimeout / 2)
		_, _ = slow.Write(whole[frameBytes/2:])
		r.wantReplies(slow, 0)

		for range inMemory {
			r.write(whole[:frameBytes/2])
		}
		time.Sleep(5 * wire.PaceInterval)
		began := time.Now()
		if r.wantReplies(r.write(whole), 0); time.Since(began) > wire.PaceInterval {
			t.Errorf("stalled requests held up another for %v on the bubble's clock", time.Since(began))
		}
	})
}

func TestStalledConsumersHoldBoundedMemoryAndHoldUpNobody(t *testing.T) {
	underPressure(t, func(t *testing.T, r *rig) {
		const consumers, ownBytes = 40, 32 << 10
		records := bytes.Repeat([]byte("0123456789"), 100_000)
		file, err := vfs.NewPool(vfs.NewMem(), 1).Create("records")
		if err != nil || file.Write(records, 0) != nil {
			t.Fatal("cannot write the records", err)
		}
		r.span = func() vfs.Span { return file.Span(0, int64(len(records))) }
		for range consumers {
			r.write(frames(fetching, frameBytes, 1))
		}
		r.wantServedCount("consumers that do not read", consumers)
		if staged := r.server.Sent.Copied.Load(); staged > budgetBytes/4+consumers*ownBytes {
			t.Errorf("%d bytes were copied for consumers that read none", staged)
		}
		began, got := time.Now(), make([]byte, 4+len(records))
		_, err = io.ReadFull(r.write(frames(fetching, frameBytes, 1)), got)
		if err != nil || !bytes.Equal(got[4:], records) || time.Since(began) > 0 {
			t.Errorf("another consumer got %v, or wrong bytes, after %v on the bubble's clock", err, time.Since(began))
		}
	})
}
