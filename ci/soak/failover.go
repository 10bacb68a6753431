package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// failoverGoal is the longest that writes may stop.
const failoverGoal = 2 * time.Second

func failover(ctx context.Context, w workspace, n int) error {
	// With a partition for each node, every node leads one.
	return withCluster(ctx, w, nodes, func(ctx context.Context, c *cluster) error {
		writer, err := newWriter(ctx, c)
		if err != nil {
			return err
		}
		defer writer.producer.Close()
		outages := map[bool][]time.Duration{}
		for i := range n {
			leadsQuorum := i%2 == 0
			outage, err := c.timeFailover(ctx, writer, leadsQuorum, i/2)
			if err != nil {
				return fmt.Errorf("kill %d: %w", i+1, err)
			}
			progress("kill %d of %d: %v (led the quorum: %v)", i+1, n, outage.Round(time.Millisecond), leadsQuorum)
			outages[leadsQuorum] = append(outages[leadsQuorum], outage)
		}
		all := slices.Concat(outages[true], outages[false])
		fmt.Println("From kill -9 of a leader to the next acknowledged write:")
		printOutages("all kills", all)
		printOutages("it also led the quorum", outages[true])
		printOutages("it did not", outages[false])
		if worst := slices.Max(all); worst > failoverGoal {
			return fmt.Errorf("writes stopped for %v, and the goal is %v", worst.Round(time.Millisecond), failoverGoal)
		}
		return nil
	})
}

// timeFailover leaves the victim running again. Turn rotates among those that qualify.
func (c *cluster) timeFailover(ctx context.Context, w *writer, leadsQuorum bool, turn int) (time.Duration, error) {
	v, err := c.await(ctx, balanced)
	if err != nil {
		return 0, err
	}
	var candidates []int32
	for partition := range int32(c.partitions) {
		if (v.leaders[partition] == v.quorumLeader) == leadsQuorum {
			candidates = append(candidates, partition)
		}
	}
	if len(candidates) == 0 {
		return 0, fmt.Errorf("the leaders are not spread over the nodes: %+v", v)
	}
	partition := candidates[turn%len(candidates)]
	victim := strconv.Itoa(int(v.leaders[partition]))
	// This connects the client to the victim, as one under load would be.
	if _, err := w.write(ctx, w.keys[partition]); err != nil {
		return 0, err
	}
	killed := time.Now()
	// Kill waits for the process to end, so only a new leader can acknowledge.
	if err := c.Kill(ctx, victim); err != nil {
		return 0, err
	}
	if _, err := w.write(ctx, w.keys[partition]); err != nil {
		return 0, err
	}
	outage := time.Since(killed)
	return outage, c.Start(ctx, victim)
}

func printOutages(what string, outages []time.Duration) {
	if n := len(outages); n > 0 {
		slices.Sort(outages)
		median := (outages[(n-1)/2] + outages[n/2]) / 2
		fmt.Printf("  %-24s %3d kills, median %v, maximum %v\n", what, n, median.Round(time.Millisecond), outages[n-1].Round(time.Millisecond))
	}
}

// writer sends one message at a time.
type writer struct {
	producer client.Producer
	replies  chan reply
	// keys has one that leads to each partition.
	keys map[int32][]byte
}

type reply struct {
	partition int32
	err       error
}

func newWriter(ctx context.Context, c *cluster) (w *writer, err error) {
	w = &writer{replies: make(chan reply, 1), keys: map[int32][]byte{}}
	w.producer, err = c.driver.Producer(ctx, func(_ uint32, at history.Position, _ history.Outcome, err error) {
		w.replies <- reply{at.Partition, err}
	})
	if err != nil {
		return nil, err
	}
	for i := 0; len(w.keys) < c.partitions; i++ {
		key := []byte(strconv.Itoa(i))
		partition, err := w.write(ctx, key)
		if err != nil {
			w.producer.Close()
			return nil, err
		}
		w.keys[partition] = key
	}
	return w, nil
}

// write must not be called again after an error.
func (w *writer) write(ctx context.Context, key []byte) (partition int32, err error) {
	w.producer.Send(0, client.Message{Key: key, Value: key})
	select {
	case r := <-w.replies:
		return r.partition, r.err
	case <-time.After(patience):
		return 0, fmt.Errorf("a write was not acknowledged within %v", patience)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}
