package group_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

const topic = "orders"

// site is three nodes with one topic. The value of each record is its partition and offset.
type site struct {
	*brokertest.Cluster
	t          *testing.T
	ctx        context.Context
	partitions int
	written    int // to each partition
	producer   *kgo.Client
	admin      *kadm.Client
}

func newSite(t *testing.T, partitions int) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	s := &site{t: t, ctx: ctx, partitions: partitions, Cluster: brokertest.New(t, brokertest.WithSettings(map[string]string{
		"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1",
		"group.initial.rebalance.delay.ms": "0", "group.min.session.timeout.ms": "1",
	}))}
	s.must(s.CreateTopic(ctx, topic, partitions, nil))
	s.producer = s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	s.admin = kadm.NewClient(s.client())
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(s.Addrs()...), kgo.MetadataMinAge(10 * time.Millisecond), kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }), kgo.RequestRetries(1000),
	}, options...)...)
	s.must(err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	for ; !holds(); time.Sleep(10 * time.Millisecond) {
		if s.ctx.Err() != nil {
			s.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func stamp(offset int) time.Time { return time.UnixMilli(1e12 + int64(offset)) }

// write adds so many records to each partition.
func (s *site) write(count int) {
	var records []*kgo.Record
	for range count {
		for p := range int32(s.partitions) {
			records = append(records, &kgo.Record{Topic: topic, Partition: p, Timestamp: stamp(s.written), Value: fmt.Append(nil, p, s.written)})
		}
		s.written++
	}
	s.must(s.producer.ProduceSync(s.ctx, records...).FirstErr())
}

// awaitCommitted waits until the group has committed all that was written.
func (s *site) awaitCommitted(group string) {
	s.t.Helper()
	s.await(group+" to commit everything", func() bool { return s.committedAll(group) })
}

func (s *site) committedAll(group string) bool {
	offsets, err := s.admin.FetchOffsets(s.ctx, group)
	s.must(err)
	done := 0
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.At == int64(s.written) {
			done++
		}
	})
	return done == s.partitions
}

func (s *site) awaitState(group, state string, members int) {
	s.t.Helper()
	s.await(fmt.Sprintf("%s to be %s with %d members", group, state, members), func() bool {
		described, err := s.admin.DescribeGroups(s.ctx, group)
		return err == nil && described[group].State == state && len(described[group].Members) == members
	})
}

// wantOnce checks that the readers together got each record from an offset on, once.
func (s *site) wantOnce(from int, readers ...*reader) {
	s.t.Helper()
	var got, want []string
	for _, r := range readers {
		r.mu.Lock()
		got = append(got, r.values...)
		r.mu.Unlock()
	}
	for p := range s.partitions {
		for offset := from; offset < s.written; offset++ {
			want = append(want, fmt.Sprint(p, offset))
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.t.Fatalf("read %q, want %q", got, want)
	}
}

// reader commits what it has polled before it lets a rebalance go on.
type reader struct {
	*kgo.Client
	stop func()

	mu             sync.Mutex
	values         []string
	owned, revoked int
}

func (s *site) read(group string, options ...kgo.Opt) *reader {
	r := new(reader)
	count := func(sign int) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.owned += sign * len(partitions[topic]); sign < 0 {
				r.revoked += len(partitions[topic])
			}
		}
	}
	r.Client = s.client(append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.HeartbeatInterval(50*time.Millisecond), kgo.OnPartitionsAssigned(count(1)), kgo.OnPartitionsRevoked(count(-1)))...)
	ctx, cancel := context.WithCancel(s.ctx)
	var polling sync.WaitGroup
	polling.Go(func() {
		for ctx.Err() == nil {
			records := r.PollFetches(ctx).Records()
			r.mu.Lock()
			for _, record := range records {
				r.values = append(r.values, string(record.Value))
			}
			r.mu.Unlock()
			for len(records) > 0 && r.CommitRecords(ctx, records...) != nil && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			r.AllowRebalance()
		}
	})
	r.stop = sync.OnceFunc(func() {
		cancel()
		polling.Wait()
		r.Close()
	})
	s.t.Cleanup(r.stop)
	return r
}

func (r *reader) counts() (owned, revoked int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owned, r.revoked
}

func (s *site) awaitOwning(r *reader, want int) {
	s.t.Helper()
	s.await(fmt.Sprintf("a member to own %d partitions", want), func() bool {
		owned, _ := r.counts()
		return owned == want
	})
}

func TestMembersShareATopicUnderEitherKindOfAssignor(t *testing.T) {
	for balancer, wantRevoked := range map[kgo.GroupBalancer]int{kgo.RangeBalancer(): 4, kgo.CooperativeStickyBalancer(): 2} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			s := newSite(t, 4)
			first := s.read("g", kgo.Balancers(balancer))
			s.write(5)
			s.awaitCommitted("g")
			second := s.read("g", kgo.Balancers(balancer))
			s.awaitOwning(second, 2)
			s.awaitOwning(first, 2)
			s.write(5)
			s.awaitCommitted("g")
			s.wantOnce(0, first, second)
			if _, revoked := first.counts(); revoked != wantRevoked {
				t.Errorf("the first member gave up %d partitions, want %d", revoked, wantRevoked)
			}
		})
	}
}

func TestSpareTakesOverAndAnotherGroupGetsEverything(t *testing.T) {
	s := newSite(t, 1)
	active, other := s.read("g"), s.read("other")
	s.awaitOwning(active, 1)
	spare := s.read("g")
	s.awaitState("g", "Stable", 2)
	s.write(5)
	s.awaitCommitted("g")
	s.wantOnce(0, active)
	active.stop()
	s.write(5)
	s.awaitCommitted("g")
	s.wantOnce(5, spare)
	s.awaitCommitted("other")
	s.wantOnce(0, other)
}

func TestGroupResumesAndRewinds(t *testing.T) {
	s := newSite(t, 2)
	readFrom := func(offset int) {
		t.Helper()
		r := s.read("g")
		s.awaitCommitted("g")
		r.stop()
		s.wantOnce(offset, r)
	}
	s.write(4)
	readFrom(0)
	s.write(4)
	readFrom(4)

	var byOffset kadm.Offsets
	byOffset.AddOffset(topic, 0, 2, -1)
	byOffset.AddOffset(topic, 1, 2, -1)
	s.must(s.admin.CommitAllOffsets(s.ctx, "g", byOffset))
	readFrom(2)

	byTime, err := s.admin.ListOffsetsAfterMilli(s.ctx, stamp(5).UnixMilli(), topic)
	s.must(err)
	s.must(s.admin.CommitAllOffsets(s.ctx, "g", byTime.Offsets()))
	readFrom(5)
}

func TestGroupOutlivesItsCoordinatorAndThenTheWholeCluster(t *testing.T) {
	s := newSite(t, 2)
	r := s.read("g")
	s.write(5)
	s.awaitCommitted("g")
	_, generation := r.GroupMetadata()
	coordinator, err := s.Leader(s.ctx, controller.OffsetsTopic, 0)
	s.must(err)
	for _, victims := range [][]string{{coordinator}, s.Nodes()} {
		for _, fault := range []func(context.Context, string) error{s.Kill, s.Start} {
			for _, node := range victims {
				s.must(fault(s.ctx, node))
			}
		}
		s.must(s.Settle(s.ctx))
		if !s.committedAll("g") {
			t.Fatalf("a commit was lost with %v", victims)
		}
		s.write(5)
		s.awaitCommitted("g")
		if _, now := r.GroupMetadata(); now != generation {
			t.Errorf("the death of %v moved the generation from %d to %d", victims, generation, now)
		}
	}
	s.wantOnce(0, r)
}

func TestDeathsInTheMiddleOfARebalanceLoseNoCommit(t *testing.T) {
	s := newSite(t, 2)
	eager := kgo.Balancers(kgo.RangeBalancer())
	first := s.read("g", eager)
	s.write(5)
	s.awaitCommitted("g")
	first.stop()

	// This member is made the leader, and is never heard of again.
	joined, err := (&kmsg.JoinGroupRequest{
		Group: "g", InstanceID: new("doomed"), SessionTimeoutMillis: 1000, RebalanceTimeoutMillis: 60_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)}},
	}).RequestWith(s.ctx, s.producer)
	s.must(err)
	s.must(kerr.ErrorForCode(joined.ErrorCode))
	survivor := s.read("g", eager)
	coordinator, err := s.Leader(s.ctx, controller.OffsetsTopic, 0)
	s.must(err)
	s.must(s.Settle(s.ctx))
	s.must(s.Kill(s.ctx, coordinator))
	s.must(s.Settle(s.ctx))
	// An admin request gives up on a node that refuses, whether a seed or the coordinator that it knew.
	s.admin = kadm.NewClient(s.client(kgo.SeedBrokers(s.Addrs()[(slices.Index(s.Nodes(), coordinator)+1)%3])))
	s.write(5)
	s.awaitCommitted("g")
	s.wantOnce(5, survivor)
	s.awaitState("g", "Stable", 1)
}

func TestDeletedTopicLeavesATombstoneAndNoOffsetForItsNamesake(t *testing.T) {
	s := newSite(t, 1)
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 7, -1)
	s.must(s.admin.CommitAllOffsets(s.ctx, "g", offsets))
	_, err := s.admin.DeleteTopic(s.ctx, topic)
	s.must(err)
	s.must(s.CreateTopic(s.ctx, topic, 1, nil))
	if left, err := s.admin.FetchOffsets(s.ctx, "g"); err != nil || len(left) > 0 {
		t.Errorf("the new topic has the offsets %v (%v)", left, err)
	}
	log := s.client(kgo.ConsumeTopics(controller.OffsetsTopic))
	s.await("a tombstone", func() bool {
		return slices.ContainsFunc(log.PollFetches(s.ctx).Records(), func(r *kgo.Record) bool { return r.Value == nil })
	})
}

func TestPendingOffsetOutlivesItsCoordinator(t *testing.T) {
	s := newSite(t, 1)
	var settled kadm.Offsets
	settled.AddOffset(topic, 0, 3, -1)
	s.must(s.admin.CommitAllOffsets(s.ctx, "g", settled))
	client := s.client()
	producer, err := (&kmsg.InitProducerIDRequest{TransactionalID: new("x"), TransactionTimeoutMillis: 300_000, ProducerID: -1, ProducerEpoch: -1}).RequestWith(s.ctx, client)
	s.must(err)
	s.must(kerr.ErrorForCode(producer.ErrorCode))
	written, err := (&kmsg.TxnOffsetCommitRequest{
		TransactionalID: "x", Group: "g", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 10}}}},
	}).RequestWith(s.ctx, client)
	s.must(err)
	s.must(kerr.ErrorForCode(written.Topics[0].Partitions[0].ErrorCode))

	s.must(s.Settle(s.ctx))
	coordinator, err := s.Leader(s.ctx, controller.OffsetsTopic, 0)
	s.must(err)
	s.must(s.Kill(s.ctx, coordinator))
	s.must(s.Start(s.ctx, coordinator))
	s.must(s.Settle(s.ctx))
	fetch := func(stable bool) kmsg.OffsetFetchResponseTopicPartition {
		resp, err := (&kmsg.OffsetFetchRequest{Group: "g", RequireStable: stable}).RequestWith(s.ctx, client)
		s.must(err)
		s.must(kerr.ErrorForCode(resp.ErrorCode))
		return resp.Topics[0].Partitions[0]
	}
	if loose, stable := fetch(false), fetch(true); loose.Offset != 3 || stable.ErrorCode != kerr.UnstableOffsetCommit.Code {
		t.Fatalf("while the transaction is open a fetch gets %+v, and a stable one %+v", loose, stable)
	}
	ended, err := (&kmsg.EndTxnRequest{TransactionalID: "x", ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true}).RequestWith(s.ctx, client)
	s.must(err)
	s.must(kerr.ErrorForCode(ended.ErrorCode))
	s.await("the offset to take effect", func() bool { return fetch(true).Offset == 10 })
}
