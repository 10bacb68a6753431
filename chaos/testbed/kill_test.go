package testbed_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/testenv"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

func TestAfterKillsUnderLoadEveryAcknowledgedMessageIsThereOnce(t *testing.T) {
	killUnderLoad(t, testbed.Options{})
}

func TestAfterPowerCutsUnderLoadEverySyncedMessageIsThereOnce(t *testing.T) {
	synced := map[string]string{"flush.messages": "1"}
	t.Run("with the journal", func(t *testing.T) {
		killUnderLoad(t, testbed.Options{Settings: synced, Faults: powerFaults}, powerFaults...)
	})
	t.Run("on a mount", func(t *testing.T) {
		testenv.NeedRoot(t)
		killUnderLoad(t, testbed.Options{Settings: synced, Faults: []chaos.Action{chaos.PowerCut, chaos.TornWrite, chaos.SlowSync}}, powerFaults...)
	})
}

var powerFaults = []chaos.Action{chaos.PowerCut, chaos.TornWrite}

// killUnderLoad follows each kill with the next of the kinds of damage, if there are any.
func killUnderLoad(t *testing.T, o testbed.Options, damage ...chaos.Action) {
	ctx := t.Context()
	o.System, o.Binary = "reference", testenv.Binary(t)
	cluster := launch(t, o)
	driver, err := drivers.Open(ctx, cluster.URL())
	must(t, err)
	defer driver.Close()
	_, err = driver.Provision(ctx, client.Spec{
		Pattern: client.PatternLog, Destinations: []string{"t"}, Partitions: 4, Settings: map[string]string{"segment.bytes": "1048576"},
		Acks: client.AcksAll, Idempotence: true, Compression: client.NoCompression, Partitioner: client.RoundRobin,
		BatchBytes: 64 << 10, FetchBytes: 1 << 20,
	})
	must(t, err)

	// The zero promise excuses nothing.
	var file bytes.Buffer
	recording, err := history.NewWriter(&file, history.Header{Subscriptions: 1})
	must(t, err)
	load, err := loadgen.Start(ctx, driver, loadgen.Workload{
		Topics: 1, Partitions: 4, Producers: 3, Subscriptions: 1, Consumers: 2, Delivery: history.AtLeastOnce,
		Duration: time.Minute, Drain: time.Minute, SizeBytes: 500, BufferBytes: 256 << 10,
	}, recording, io.Discard)
	must(t, err)
	awaitTraffic := func() {
		for goal := load.Progress().Acked + 10_000; load.Progress().Acked < goal && load.Progress().Elapsed < time.Minute; {
			time.Sleep(time.Millisecond)
		}
	}
	const kills = 5
	for i := range kills {
		awaitTraffic()
		must(t, cluster.Kill(ctx, "1"))
		if len(damage) > 0 {
			_, err := cluster.Damage(ctx, "1", chaos.Damage{Action: damage[i%len(damage)], Seed: uint64(i)})
			must(t, err)
		}
		must(t, cluster.Start(ctx, "1"))
	}
	awaitTraffic()
	load.Stop()
	_, err = load.Finish(ctx)
	must(t, err)
	must(t, recording.Close())

	recorded, err := history.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	must(t, err)
	report, err := linearizability.Check(ctx, recorded, linearizability.Options{TempDir: t.TempDir()})
	must(t, err)
	if c := report.Counts; report.Verdict != linearizability.Pass || c.Acked < (kills+1)*10_000 || c.ReadBack != c.Sent || c.Acked != c.Sent {
		t.Errorf("got %s %q with %+v and %+v", report.Verdict, report.Reasons, c, report.Findings)
	}
	t.Logf("%d kills: %+v", kills, report.Counts)
}
