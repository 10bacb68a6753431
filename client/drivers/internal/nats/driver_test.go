package nats

import (
	"context"
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestOnlyARefusalThatWillPassIsTriedAgain(t *testing.T) {
	for description, wantTries := range map[string]int{
		"no suitable peers for placement, peer offline":         2,
		"no suitable peers for placement, insufficient storage": 1,
	} {
		tries := 0
		err := persist(t.Context(), func(context.Context) error {
			if tries++; tries == 1 {
				return &jetstream.APIError{ErrorCode: codeNoPeers, Description: description}
			}
			return nil
		})
		if tries != wantTries || (err == nil) != (wantTries == 2) {
			t.Errorf("%q is tried %d times, and gives %v", description, tries, err)
		}
	}
}

func TestFaultsAreToldEvenIfNATSIsGone(t *testing.T) {
	t.Parallel()
	opened, err := Open(t.Context(), launch(t, testbed.Options{}), client.Access{})
	if err != nil {
		t.Fatal(err)
	}
	d := opened.(*driver)
	d.resent.Store(true)
	d.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if seen, err := d.Observe(ctx); err == nil || !slices.Contains(seen.Faults, history.Resend) {
		t.Errorf("observed %v (%v), want the resend and an error", seen.Faults, err)
	}
}
