package txn_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	topic      = "orders"
	partitions = 3
	shards     = 3
)

// cluster has three nodes and a topic with a leader on each.
type cluster struct {
	*brokertest.Cluster
	t   testing.TB
	ctx context.Context
}

func newCluster(t testing.TB, version string, given map[string]string) cluster {
	all := map[string]string{"transaction.version": version, "transaction.state.log.num.partitions": strconv.Itoa(shards)}
	maps.Copy(all, given)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	c := cluster{brokertest.New(t, brokertest.WithSettings(all)), t, ctx}
	c.must(c.CreateTopic(ctx, topic, partitions, nil))
	return c
}

func eachProtocol(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{"1", "2"} {
		t.Run("protocol "+version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func (c cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// dial hides that a connection was refused. After two refusals franz-go would
// report an unknown outcome, and these tests want every outcome known.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.ErrClosed}
	}
	return conn, nil
}

func (c cluster) client(options ...kgo.Opt) *kgo.Client {
	const pause = 10 * time.Millisecond
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(c.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(pause), kgo.RetryBackoffFn(func(int) time.Duration { return pause }), kgo.RequestRetries(10_000), kgo.Dialer(dial),
	)...)
	c.must(err)
	c.t.Cleanup(client.Close)
	return client
}

// begin opens a transaction that has the value in every partition.
func (c cluster) begin(producer *kgo.Client, value string) error {
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	var records []*kgo.Record
	for p := range int32(partitions) {
		records = append(records, &kgo.Record{Partition: p, Value: []byte(value)})
	}
	return producer.ProduceSync(c.ctx, records...).FirstErr()
}

func (c cluster) transact(producer *kgo.Client, value string, commit bool) error {
	if err := c.begin(producer, value); err != nil {
		return err
	}
	return producer.EndTransaction(c.ctx, kgo.TransactionEndTry(commit))
}

func (c cluster) leader(topic string, partition int32) string {
	c.t.Helper()
	node, err := c.Leader(c.ctx, topic, partition)
	c.must(err)
	return node
}

func (c cluster) coordinator(id string) string {
	c.t.Helper()
	return c.leader(controller.TransactionsTopic, coordinator.PartitionFor(id, shards))
}

// committed returns the sorted values, which must be the same in every partition.
// It reads up to a last transaction, which one that is left hanging would hide.
func (c cluster) committed() []string {
	c.t.Helper()
	c.must(c.transact(c.client(kgo.TransactionalID("last")), "last", true))
	consumer := c.client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var got [partitions][]string
	for finished := 0; finished < partitions; {
		consumer.PollFetches(c.ctx).EachRecord(func(r *kgo.Record) {
			if string(r.Value) == "last" {
				finished++
			} else {
				got[r.Partition] = append(got[r.Partition], string(r.Value))
			}
		})
		c.must(c.ctx.Err())
	}
	for p, values := range got {
		if slices.Sort(values); !slices.Equal(values, got[0]) {
			c.t.Errorf("partition %d has %q, and partition 0 %q", p, values, got[0])
		}
	}
	return got[0]
}

func (c cluster) wantCommitted(want ...string) {
	c.t.Helper()
	if got := c.committed(); !slices.Equal(got, want) {
		c.t.Errorf("committed: %q, want %q", got, want)
	}
}

func TestAnOpenTransactionOutlivesItsCoordinatorAndItsLeaders(t *testing.T) {
	eachProtocol(t, func(t *testing.T, version string) {
		c := newCluster(t, version, nil)
		producer := c.client(kgo.TransactionalID("id"))
		for _, victim := range []string{"coordinator", "leader"} {
			for _, commit := range []bool{false, true} {
				c.must(c.begin(producer, fmt.Sprint(victim, " ", commit)))
				node := c.coordinator("id")
				if victim == "leader" {
					node = c.Nodes()[(slices.Index(c.Nodes(), node)+1)%3]
					c.must(c.MoveLeader(c.ctx, topic, 0, node))
				}
				c.must(c.Kill(c.ctx, node))
				c.must(producer.EndTransaction(c.ctx, kgo.TransactionEndTry(commit)))
				c.must(c.Start(c.ctx, node))
				c.must(c.Settle(c.ctx))
			}
		}
		c.wantCommitted("coordinator true", "leader true")
	})
}

func TestTheNextCoordinatorWritesTheMarkersThatTheLastCouldNot(t *testing.T) {
	eachProtocol(t, func(t *testing.T, version string) {
		c := newCluster(t, version, map[string]string{"default.replication.factor": "1"})
		for _, id := range []string{"aborted", "committed"} {
			producer := c.client(kgo.TransactionalID(id))
			c.must(c.begin(producer, id))
			first := c.coordinator(id)
			// It has the only replica of a partition.
			holder := c.Nodes()[(slices.Index(c.Nodes(), first)+1)%3]
			c.must(c.Kill(c.ctx, holder))
			c.must(producer.EndTransaction(c.ctx, id == "committed"))
			described, err := kadm.NewClient(producer).DescribeTransactions(c.ctx, id)
			if c.must(err); described[id].State != map[string]string{"aborted": "PrepareAbort", "committed": "PrepareCommit"}[id] {
				t.Fatalf("with a marker missing, the transaction is %+v", described[id])
			}
			c.must(c.Kill(c.ctx, first))
			c.must(c.Start(c.ctx, holder))
			c.must(c.Start(c.ctx, first))
			c.must(c.Settle(c.ctx))
		}
		c.wantCommitted("committed")
	})
}

func TestATransactionEndsThoughOneOfItsTopicsIsGone(t *testing.T) {
	eachProtocol(t, func(t *testing.T, version string) {
		c := newCluster(t, version, nil)
		c.must(c.CreateTopic(c.ctx, "doomed", 1, nil))
		producer := c.client(kgo.TransactionalID("id"))
		c.must(c.begin(producer, "first"))
		c.must(producer.ProduceSync(c.ctx, &kgo.Record{Topic: "doomed"}).FirstErr())
		_, err := kadm.NewClient(c.client()).DeleteTopic(c.ctx, "doomed")
		c.must(err)
		c.must(producer.EndTransaction(c.ctx, kgo.TryCommit))
		c.must(c.transact(producer, "second", true))
		c.wantCommitted("first", "second")
	})
}

// produceUntil commits and aborts until stop is set.
func (c cluster) produceUntil(stop *atomic.Bool, producer *kgo.Client, name int, progress chan<- struct{}) (acknowledged []string) {
	for n := 0; !stop.Load(); n++ {
		value, commit := fmt.Sprint(name, "/", n), n%3 != 0
		if err := c.transact(producer, value, commit); err != nil {
			c.t.Errorf("transaction %s: %v", value, err)
			break
		}
		if commit {
			acknowledged = append(acknowledged, value)
		}
		select {
		case progress <- struct{}{}:
		default:
		}
	}
	return acknowledged
}

func TestBusyProducersLoseAndRepeatNothingWhileEachNodeIsKilled(t *testing.T) {
	eachProtocol(t, func(t *testing.T, version string) {
		c := newCluster(t, version, nil)
		var producing sync.WaitGroup
		var stop atomic.Bool
		var acknowledged [4][]string
		progress := make(chan struct{})
		for i := range acknowledged {
			producer := c.client(kgo.TransactionalID(fmt.Sprint("producer ", i)))
			producing.Go(func() { acknowledged[i] = c.produceUntil(&stop, producer, i, progress) })
		}
		finish := func() { stop.Store(true); producing.Wait() }
		defer finish()
		awaitProgress := func() {
			for range 20 {
				select {
				case <-progress:
				case <-c.ctx.Done():
					t.Fatal("the producers are stuck")
				}
			}
		}
		for _, node := range c.Nodes() {
			awaitProgress()
			c.must(c.Kill(c.ctx, node))
			awaitProgress()
			c.must(c.Start(c.ctx, node))
			c.must(c.Settle(c.ctx))
		}
		finish()
		c.wantCommitted(slices.Sorted(slices.Values(slices.Concat(acknowledged[:]...)))...)
	})
}

// BenchmarkCommit is one producer, whose transactions each write to three partitions of three replicas.
func BenchmarkCommit(b *testing.B) {
	for _, version := range []string{"1", "2"} {
		b.Run("protocol "+version, func(b *testing.B) {
			c := newCluster(b, version, nil)
			c.ctx = b.Context()
			producer := c.client(kgo.TransactionalID("id"))
			c.must(c.transact(producer, "first", true))
			for b.Loop() {
				c.must(c.transact(producer, "value", true))
			}
		})
	}
}
