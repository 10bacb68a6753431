package floor

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/ci/bench/internal/pump"
)

// Target is a pump.Target for a floor, which knows no offsets: it counts what is acknowledged.
type Target struct {
	Address       string
	BatchMessages int
	// Acked has an element for each partition.
	Acked      []atomic.Int64
	sent       [256]atomic.Int64
	batchBytes int
}

func (t *Target) dial(ctx context.Context, role byte, partition int32) (*pump.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.Address)
	if err != nil {
		return nil, err
	}
	_, err = conn.Write([]byte{role, byte(partition)})
	return pump.NewConn(conn), err
}

// Ends implements pump.Target.
func (t *Target) Ends(context.Context) (ends []int64, _ error) {
	for i := range t.Acked {
		ends = append(ends, t.Acked[i].Load())
	}
	return ends, nil
}

type connection struct {
	*pump.Conn
	target    *Target
	partition int32
	frame     []byte
}

// Writer implements pump.Target, for one partition.
func (t *Target) Writer(ctx context.Context, partitions []int32, batch []byte) (pump.Writer, error) {
	t.batchBytes = len(batch)
	conn, err := t.dial(ctx, writes, partitions[0])
	return &connection{conn, t, partitions[0], slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(batch))), batch)}, err
}

func (c *connection) Send(int) error {
	c.target.sent[c.partition].Add(int64(c.target.BatchMessages))
	_, err := c.Write(c.frame)
	return err
}

func (c *connection) AwaitAck() error {
	_, err := c.ReadFrame()
	c.target.Acked[c.partition].Add(int64(c.target.BatchMessages))
	return err
}

// Reader implements pump.Target. It asks for whole batches.
func (t *Target) Reader(ctx context.Context, partition int32) (pump.Reader, error) {
	conn, err := t.dial(ctx, reads, partition)
	if err == nil {
		_, err = conn.ReadFrame()
	}
	return &connection{conn, t, partition, binary.BigEndian.AppendUint32(nil, uint32(pump.FetchBytes/t.batchBytes*t.batchBytes))}, err
}

// Fetch asks only for what has been sent, since a floor would wait for ever.
func (c *connection) Fetch(next int64) (int64, error) {
	if next == c.target.sent[c.partition].Load() {
		time.Sleep(50 * time.Microsecond)
		return next, nil
	}
	if _, err := c.Write(c.frame); err != nil {
		return next, err
	}
	batches, err := c.ReadFrame()
	for batch := range slices.Chunk(batches, c.target.batchBytes) {
		if next += int64(c.target.BatchMessages); !pump.Intact(batch) {
			return next, errors.New("a batch is damaged")
		}
	}
	return next, err
}
