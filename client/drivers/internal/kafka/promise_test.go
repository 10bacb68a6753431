package kafka

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestLossIsPromisedByTheEffectiveSettings(t *testing.T) {
	unless := func(causes ...history.Cause) history.Guarantee {
		return history.Guarantee{Unless: append(causes, history.DiskLoss), Copies: 1}
	}
	twice := unless(history.PowerCut)
	twice.Copies = 2
	for _, c := range []struct {
		acks     client.Acks
		replicas int
		topic    map[string]string
		want     history.Guarantee
	}{
		{client.AcksNone, 1, nil, history.Guarantee{Waived: true}},
		{client.AcksLeader, 1, nil, unless(history.PowerCut)},
		{client.AcksLeader, 3, nil, unless(history.Failover, history.PowerCut)},
		{client.AcksLeader, 3, map[string]string{"flush.messages": "1"}, unless(history.Failover)},
		{client.AcksAll, 3, nil, unless(history.PowerCut)},
		{client.AcksAll, 3, map[string]string{"flush.messages": "10"}, unless(history.PowerCut)},
		{client.AcksAll, 3, map[string]string{"flush.messages": "1"}, unless()},
		{client.AcksAll, 3, map[string]string{"min.insync.replicas": "2"}, twice},
		{client.AcksLeader, 3, map[string]string{"min.insync.replicas": "2"}, unless(history.Failover, history.PowerCut)},
		{client.AcksAll, 3, map[string]string{"unclean.leader.election.enable": "true"}, unless(history.Failover, history.PowerCut)},
	} {
		got := durabilityOf(client.Spec{Acks: c.acks, Replicas: c.replicas}, c.topic).promise()
		if !reflect.DeepEqual(got.NoLoss, c.want) {
			t.Errorf("acks=%s on %d replicas with %v promises %+v, want %+v", c.acks, c.replicas, c.topic, got.NoLoss, c.want)
		}
	}
}

func TestOnlyARefusalOfTheMessageItselfIsAFailure(t *testing.T) {
	for _, err := range []error{kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.NotEnoughReplicas, kerr.OutOfOrderSequenceNumber, kgo.ErrClientClosed, errors.New("EOF")} {
		if got := outcome(err); got != history.Unknown {
			t.Errorf("%v gives outcome %d, want unknown", err, got)
		}
	}
	if got := outcome(fmt.Errorf("batch: %w", kerr.MessageTooLarge)); got != history.Rejected {
		t.Errorf("a message that is too large gives outcome %d, want rejected", got)
	}
}

func TestOffsetsArePromisedByTheirOwnTopic(t *testing.T) {
	for want, offsets := range map[string]durability{
		"[power cut disk loss]":          {replicas: 3},
		"[failover power cut disk loss]": {replicas: 3, uncleanOK: true},
		"[disk loss]":                    {replicas: 1, fsync: true},
	} {
		offsets.acks = client.AcksAll
		p := durability{acks: client.AcksNone}.promise()
		if promiseOffsets(&p, offsets); fmt.Sprintf("%v", p.DurableOffsets.Unless) != want || p.DurableOffsets.Waived {
			t.Errorf("%+v promises %+v, want unless %s", offsets, p.DurableOffsets, want)
		}
	}
}

func TestExistingTopicsPromiseWhatTheWeakestDoes(t *testing.T) {
	topic := (&driver{spec: client.Spec{Replicas: 3, Settings: map[string]string{"flush.messages": "1"}}}).topicSettings()
	if retention, compaction := cleanupOf(topic); retention || compaction {
		t.Errorf("a run's own topic has retention %v and compaction %v", retention, compaction)
	}
	weaken(topic, map[string]string{"min.insync.replicas": "1", "retention.bytes": "1000", "retention.ms": "-1", "cleanup.policy": "compact"})
	retention, compaction := cleanupOf(topic)
	if got := durabilityOf(client.Spec{}, topic); got.minInSync != 1 || got.fsync || !retention || !compaction {
		t.Errorf("the weakest settings are %v", topic)
	}
}

func TestATransactionIsAsSafeAsTheWeakestOfItsParts(t *testing.T) {
	synced := durability{acks: client.AcksAll, replicas: 3, fsync: true}
	for _, c := range []struct {
		messages, state durability
		want            string
	}{
		{synced, synced, "[disk loss]"},
		{synced, durability{acks: client.AcksAll, replicas: 3, uncleanOK: true}, "[failover power cut disk loss]"},
		{durability{acks: client.AcksAll, replicas: 3}, synced, "[disk loss power cut]"},
	} {
		for _, second := range []bool{false, true} {
			p := c.messages.promise()
			promiseOffsets(&p, synced)
			promiseTransactions(&p, c.state, second)
			if warned := strings.Contains(fmt.Sprint(p.Text), "delayed request"); fmt.Sprintf("%v", p.Atomicity.Unless) != c.want || warned == second {
				t.Errorf("%+v promises %+v and %q", c, p.Atomicity, p.Text)
			}
		}
	}
}
