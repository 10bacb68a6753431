package sim

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// stored is a replica's log, committed or not.
type stored struct {
	start, end int64
	batches    []byte
}

func (p tracked) dir() string { return fmt.Sprintf("logs/%s-%d", p.id.Topic, p.id.Index) }

// damage takes the second half of a replica's newest records, synced or not, if its node is down.
func (c *cluster) damage(id, partition int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lives[id] != nil {
		return
	}
	disk, dir := c.disks[id], c.partitions[partition].dir()
	names, _ := disk.List(dir) // there is no folder before the first record
	for _, name := range slices.Backward(names) {
		if data, _ := vfs.ReadFile(disk, dir+"/"+name); strings.HasSuffix(name, ".log") && len(data) > 0 {
			c.notef("damage %s of partition %d on %d", name, partition, id)
			if err := vfs.Replace(disk, dir+"/"+name, data[:len(data)/2]); err != nil {
				c.t.Error(err)
			}
			c.noteLossy(id)
			c.took(damageDone)
			return
		}
	}
}

func (c *cluster) copyDisk(id int32) *vfs.Mem {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.disks[id].Kill()
}

// readDisk recovers a copy of a replica's log, and reads it from an offset or its start.
func (c *cluster) readDisk(id, partition int32, from int64) stored {
	c.t.Helper()
	dir := c.partition(partition).dir()
	options := seglog.Options{Files: vfs.NewPool(c.copyDisk(id), 64), Logger: slog.New(slog.DiscardHandler), SegmentBytes: 1 << 30, SegmentMillis: math.MaxInt64}
	log, err := seglog.Open(dir, options, time.Now().UnixMilli())
	if err != nil {
		c.t.Fatalf("opening partition %d on node %d: %v", partition, id, err)
	}
	s := stored{start: log.StartOffset(), end: log.EndOffset()}
	for offset := max(from, s.start); offset < s.end; {
		slice, err := log.Read(seglog.Query{Offset: offset, Limit: s.end, MaxBytes: math.MaxInt32, AtLeastOne: true})
		data := make([]byte, slice.Span.Len())
		if err == nil {
			err = slice.Span.Read(data, 0)
		}
		slice.Span.Release()
		records := recordsIn(data, offset)
		if err != nil || len(records) == 0 || records[0].offset != offset {
			c.t.Fatalf("reading offset %d of partition %d on node %d: got %v, %v", offset, partition, id, records, err)
		}
		s.batches, offset = append(s.batches, data...), offset+int64(len(records))
	}
	return s
}

// identicalLog returns what all replicas hold, from the highest of their start offsets.
func (c *cluster) identicalLog(partition int32) stored {
	c.t.Helper()
	synctest.Wait() // no disk changes from here on
	replicas := c.partition(partition).Replicas
	var start int64
	for _, id := range replicas {
		start = max(start, c.readDisk(id, partition, math.MaxInt64).start)
	}
	first := c.readDisk(replicas[0], partition, start)
	for _, id := range replicas[1:] {
		if other := c.readDisk(id, partition, start); other.end != first.end || !bytes.Equal(other.batches, first.batches) {
			c.t.Errorf("diverged: from offset %d of partition %d, node %d has\n%v\nand node %d has\n%v",
				start, partition, replicas[0], recordsIn(first.batches, start), id, recordsIn(other.batches, start))
		}
	}
	first.start = start
	return first
}
