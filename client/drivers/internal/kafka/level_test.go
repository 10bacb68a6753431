package kafka

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestDurabilityChoosesOnlyWhatIsLeftOpen(t *testing.T) {
	seeds := cluster(t).Addrs()
	provision := func(name string, level client.Durability, change func(*client.Spec)) (client.Deployment, error) {
		d, err := Open(t.Context(), seeds, client.Access{})
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		spec := client.Existing(name)
		spec.Existing, spec.Partitions, spec.Durability = false, 1, level
		change(&spec)
		return d.Provision(t.Context(), spec)
	}
	got, err := provision("copies", client.DurabilityReplicated, func(s *client.Spec) { s.Acks = "" })
	if err != nil || got.Replicas != 3 || got.Promise.NoLoss.Copies != 2 {
		t.Errorf("replicated gives %d replicas and %+v (%v)", got.Replicas, got.Promise.NoLoss, err)
	}
	got, err = provision("unsynced", client.DurabilityDisk, func(s *client.Spec) { s.Settings = map[string]string{"flush.messages": "100"} })
	if err != nil || got.Replicas != 1 || !slices.Contains(got.Promise.NoLoss.Unless, history.PowerCut) || !strings.Contains(strings.Join(got.Warnings, ""), "flush.messages=100") {
		t.Errorf("a weaker setting gives %+v and %q (%v)", got.Promise.NoLoss, got.Warnings, err)
	}
	if _, err = provision("unsynced", client.DurabilityDisk, func(s *client.Spec) { s.Existing = true }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a topic that exists and is not synced gives %v", err)
	}
	if _, err = provision("leader", client.DurabilityReplicated, func(s *client.Spec) { s.Acks, s.Idempotence = client.AcksLeader, false }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("replicated with acks=1 gives %v", err)
	}
}
