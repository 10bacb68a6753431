package nats

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestWhatExcusesALoss(t *testing.T) {
	unsynced := []history.Cause{history.PowerCut, history.DiskLoss}
	for _, c := range []struct {
		storage jetstream.StorageType
		syncing syncing
		excuses []history.Cause
		text    string
	}{
		{jetstream.FileStorage, syncing{interval: 2 * time.Minute}, unsynced, "sync_interval: 2m0s"},
		{jetstream.FileStorage, syncing{}, unsynced, "sync_interval: unknown"},
		{jetstream.FileStorage, syncing{always: true}, []history.Cause{history.DiskLoss}, "survives a power cut"},
		{jetstream.MemoryStorage, syncing{always: true}, []history.Cause{history.PowerCut, history.DiskLoss, history.NodeStop}, "in memory"},
	} {
		p := streamPromise(client.Spec{}, jetstream.StreamConfig{Storage: c.storage, Replicas: 3}, c.syncing)
		if p.NoLoss.Waived || !slices.Equal(p.NoLoss.Unless, c.excuses) || !strings.Contains(strings.Join(p.Text, " "), c.text) {
			t.Errorf("%v storage synced %v promises %+v", c.storage, c.syncing, p)
		}
	}
}

func TestOnlyAShortWindowExcusesADuplicate(t *testing.T) {
	for _, c := range []struct {
		ids     bool
		window  time.Duration
		excused bool
	}{{true, 2 * time.Minute, false}, {true, time.Second, true}, {false, time.Second, false}} {
		p := streamPromise(client.Spec{Idempotence: c.ids}, jetstream.StreamConfig{Duplicates: c.window}, syncing{})
		if p.NoDuplicates.Waived || len(p.NoDuplicates.Unless) > 0 != c.excused {
			t.Errorf("%+v promises %+v", c, p.NoDuplicates)
		}
	}
}

func TestDurabilityChoosesTheStream(t *testing.T) {
	always, memory := syncing{always: true}, map[string]string{"storage": "memory"}
	for _, c := range []struct {
		spec    client.Spec
		nodes   int
		syncing syncing
		storage jetstream.StorageType
		// replicas is zero for a refusal.
		replicas int
	}{
		{client.Spec{}, 5, syncing{}, jetstream.FileStorage, 3},
		{client.Spec{Durability: client.DurabilityNone}, 3, always, jetstream.MemoryStorage, 1},
		{client.Spec{Durability: client.DurabilityDisk}, 3, always, jetstream.FileStorage, 1},
		{client.Spec{Durability: client.DurabilityReplicated, Settings: memory}, 3, syncing{}, jetstream.MemoryStorage, 3},
		{spec: client.Spec{Durability: client.DurabilityDisk}, nodes: 1},
		{spec: client.Spec{Durability: client.DurabilityDisk, Settings: memory}, nodes: 1, syncing: always},
		{spec: client.Spec{Durability: client.DurabilityReplicated}, nodes: 1},
		{spec: client.Spec{Replicas: 3}, nodes: 2},
	} {
		got, err := streamConfig(c.spec, c.nodes, c.syncing)
		if errors.Is(err, errors.ErrUnsupported) != (c.replicas == 0) || err == nil && (got.Storage != c.storage || got.Replicas != c.replicas) {
			t.Errorf("%+v gives %d replicas in %v (%v)", c, got.Replicas, got.Storage, err)
		}
	}
}
