package kafka

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestLossIsPromisedByTheEffectiveSettings(t *testing.T) {
	unless := func(causes ...history.Cause) history.Guarantee { return history.Guarantee{Unless: causes} }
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
		{client.AcksAll, 3, map[string]string{"flush.messages": "1"}, history.Guarantee{}},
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
