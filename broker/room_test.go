//go:build unix

package broker

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// startInMemory returns a broker whose last node's disk is full for names with the prefix that full holds.
func startInMemory(t *testing.T, nodes int, full *atomic.Pointer[string], refused chan<- struct{}) *Broker {
	b := &Broker{logger: slog.New(slog.DiscardHandler), done: make(chan struct{}), dirs: make([]string, nodes)}
	var err error
	b.resolved, err = Config{Listen: anyLoopbackPort, Nodes: nodes, Settings: map[string]string{"default.replication.factor": fmt.Sprint(nodes)}}.resolve()
	if err != nil {
		t.Fatal(err)
	}
	for range nodes {
		b.disks = append(b.disks, vfs.NewMem())
	}
	b.probed = b.disks
	b.disks[nodes-1].(*vfs.Mem).Intercept(func(op vfs.Op, name string) error {
		if prefix := full.Load(); prefix == nil || op != vfs.OpWrite || !strings.HasPrefix(name, *prefix) && name != roomProbeName {
			return nil
		}
		if name == roomProbeName {
			select {
			case refused <- struct{}{}:
			default:
			}
		}
		return syscall.ENOSPC
	})
	if b.monitoring, err = startMonitoring(anyLoopbackPort, b.logger); err != nil {
		t.Fatal(err)
	}
	configs, err := b.bindFirst()
	if err == nil {
		err = b.startCrew(t.Context(), configs)
	}
	if err != nil {
		t.Fatal(err)
	}
	b.run(func() error { b.monitoring.close(); return nil })
	return b
}

func TestAFullDiskLosesNothingAndIsWaitedOut(t *testing.T) {
	for _, nodes := range []int{1, 3} {
		for _, what := range []string{"logs", "metadata"} {
			t.Run(fmt.Sprint(nodes, " nodes/", what), func(t *testing.T) {
				t.Parallel()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				must := func(err error) {
					if t.Helper(); err != nil {
						t.Fatal(err)
					}
				}
				var full atomic.Pointer[string]
				refused := make(chan struct{}, 1)
				b := startInMemory(t, nodes, &full, refused)
				defer func() { must(b.Close()) }()
				status := func(path string) int {
					reply, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + b.MetricsAddr() + path)
					must(err)
					must(reply.Body.Close())
					return reply.StatusCode
				}
				client, err := kgo.NewClient(kgo.SeedBrokers(b.Addrs()...), kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic("t"), kgo.MetadataMinAge(50*time.Millisecond))
				must(err)
				defer client.Close()
				must(client.ProduceSync(ctx, kgo.StringRecord("before")).FirstErr())

				full.Store(&what)
				written := make(chan error, 1)
				client.Produce(ctx, kgo.StringRecord("during"), func(_ *kgo.Record, err error) { written <- err })
				if what == "metadata" {
					_, _ = kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, "refused")
				}
				select {
				case <-refused:
				case <-b.Done():
					t.Fatal("the broker gave up")
				case <-ctx.Done():
					t.Fatal("the broker does not look for room")
				}
				if status("/readyz") == http.StatusOK {
					t.Error("it claims to be ready")
				}
				full.Store(nil)
				must(<-written)
				for status("/readyz") != http.StatusOK {
					must(ctx.Err())
					time.Sleep(10 * time.Millisecond)
				}
				must(client.ProduceSync(ctx, kgo.StringRecord("after")).FirstErr())

				reader, err := kgo.NewClient(kgo.SeedBrokers(b.Addrs()...), kgo.ConsumeTopics("t"), kgo.MetadataMinAge(50*time.Millisecond))
				must(err)
				defer reader.Close()
				var got string
				for !strings.HasSuffix(got, "after ") && ctx.Err() == nil {
					reader.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got += string(r.Value) + " " })
				}
				if got != "before during after " {
					t.Errorf("the log holds %q", got)
				}
				if got := status("/metrics"); got != http.StatusOK {
					t.Errorf("a scrape got the status %d", got)
				}
			})
		}
	}
}
