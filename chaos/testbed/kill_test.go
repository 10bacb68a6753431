package testbed_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/testenv"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

func TestAfterKillsUnderLoadEveryAcknowledgedMessageIsThereOnce(t *testing.T) {
	ctx := t.Context()
	cluster := launch(t, testbed.Options{System: "reference", Binary: testenv.Binary(t)})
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
		Topics: 1, Partitions: 4, Producers: 3, Subscriptions: 1, Consumers: 2,
		Duration: time.Minute, Drain: time.Minute, SizeBytes: 500, BufferBytes: 256 << 10,
	}, recording, io.Discard)
	must(t, err)
	awaitTraffic := func() {
		for goal := load.Progress().Acked + 10_000; load.Progress().Acked < goal && load.Progress().Elapsed < time.Minute; {
			time.Sleep(time.Millisecond)
		}
	}
	const kills = 5
	for range kills {
		awaitTraffic()
		must(t, cluster.Kill(ctx, "1"))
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
