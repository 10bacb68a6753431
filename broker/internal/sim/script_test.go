package sim

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// script runs a test on three nodes that hold one partition, which node 1 leads.
// Unless given says otherwise, a commit takes two replicas.
func script(t *testing.T, given map[string]string, test func(t *testing.T, c *cluster)) {
	t.Helper()
	scriptOn(t, 3, given, test)
}

// scriptOn adds nodes that hold no replica, and so keep the quorum going.
func scriptOn(t *testing.T, nodes int, given map[string]string, test func(t *testing.T, c *cluster)) {
	t.Helper()
	all := map[string]string{"min.insync.replicas": "2"}
	maps.Copy(all, given)
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, new(journal), nodes, all)
		c.create(kmsg.CreateTopicsRequestTopic{
			NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2, 3}}},
		})
		test(t, c)
	})
}

// settle lets what is under way on working links come to rest. It is shorter than any session or lag.
func settle() { time.Sleep(500 * ms) }

func (c *cluster) try(id int32, acks int16, b kmsg.RecordBatch) (offset int64, err error) {
	node := c.client(id)
	defer node.close()
	return node.produce(topic, 0, acks, b)
}

// write sends each value as a batch of its own.
func (c *cluster) write(id int32, acks int16, values ...string) {
	c.t.Helper()
	for _, value := range values {
		if _, err := c.try(id, acks, batchOf(value)); err != nil {
			c.t.Fatalf("writing %q to node %d: %v", value, id, err)
		}
	}
}

func (c *cluster) deleteBelow(id int32, offset int64) {
	c.t.Helper()
	node := c.client(id)
	defer node.close()
	if err := node.deleteRecords(0, offset); err != nil {
		c.t.Fatal(err)
	}
}

// awaitLeader waits for a leader with just these replicas in sync, and for the news to spread.
func (c *cluster) awaitLeader(leader int32, inSync ...int32) {
	c.t.Helper()
	c.await(fmt.Sprintf("leader %d with %v in sync", leader, inSync), func() bool {
		p := c.partition(0)
		return p.Leader == leader && slices.Equal(slices.Sorted(slices.Values(p.InSync)), inSync)
	})
	settle()
}

func (s stored) values() (values []string) {
	for _, r := range recordsIn(s.batches, s.start) {
		values = append(values, r.value)
	}
	return values
}

// wantEverywhere waits until all replicas are in sync, and checks that they hold just these values.
func (c *cluster) wantEverywhere(values ...string) {
	c.t.Helper()
	c.awaitWhole()
	settle()
	if got := c.identicalLog(0).values(); !slices.Equal(got, values) {
		c.t.Fatalf("the replicas hold %q, want %q", got, values)
	}
}

func (c *cluster) wantOnDisk(id int32, values ...string) {
	c.t.Helper()
	if got := c.readDisk(id, 0, 0).values(); !slices.Equal(got, values) {
		c.t.Fatalf("node %d holds %q, want %q", id, got, values)
	}
}

func (c *cluster) wantTaken(p path, times int) {
	c.t.Helper()
	if got := c.count(p); got != times {
		c.t.Errorf("%s happened %d times, want %d", p, got, times)
	}
}
