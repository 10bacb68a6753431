package broker_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// replicatedTopic returns a client that writes to a new topic with a copy on each of three nodes.
func replicatedTopic(t *testing.T, b *broker.Broker) *kgo.Client {
	t.Helper()
	client := connect(t, b, kgo.DefaultProduceTopic("t"), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.UnknownTopicRetries(-1))
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 3, map[string]*string{"min.insync.replicas": new("3")}, "t")
	must(t, err)
	return client
}

func TestFollowersAreFedByTheChosenPath(t *testing.T) {
	const valueBytes = 256 << 10
	for _, path := range []string{"sendfile", "portable"} {
		t.Run(path, func(t *testing.T) {
			if path == "sendfile" && !vfs.HasSendfile {
				t.Skip("this system has no sendfile")
			}
			b := start(t, broker.Config{Listen: anyPort, Nodes: 3, Settings: map[string]string{"fetch.path": path}})
			must(t, replicatedTopic(t, b).ProduceSync(t.Context(), &kgo.Record{Value: make([]byte, valueBytes)}).FirstErr())
			// A follower can acknowledge before its leader has counted.
			must(t, b.Close())
			chosen, other := b.Replicated()
			if path == "portable" {
				chosen, other = other, chosen
			}
			if chosen < 2*valueBytes || other != 0 {
				t.Errorf("two followers got %d bytes by this path and %d by the other", chosen, other)
			}
		})
	}
}

func TestALocalClusterRestartsOnItsFolder(t *testing.T) {
	config := broker.Config{Listen: anyPort, Nodes: 3, DataDir: t.TempDir()}
	b := start(t, config)
	must(t, replicatedTopic(t, b).ProduceSync(t.Context(), kgo.StringRecord("kept")).FirstErr())
	for _, lost := range []string{"", "node-1"} {
		must(t, b.Close())
		<-b.Done()
		if lost != "" {
			must(t, os.RemoveAll(filepath.Join(config.DataDir, lost)))
		}
		b = start(t, config)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		client := connect(t, b, kgo.ConsumeTopics("t"), kgo.MetadataMinAge(10*time.Millisecond))
		fetches := client.PollFetches(ctx)
		client.Close()
		cancel()
		must(t, fetches.Err())
		if got := fetches.Records(); len(got) != 1 || string(got[0].Value) != "kept" {
			t.Errorf("without %q, got %+v", lost, got)
		}
	}
}

func TestEachLocalNodeAdvertisesItsOwnPort(t *testing.T) {
	b := start(t, broker.Config{Listen: anyPort, Nodes: 3})
	// Every node has registered, and this commit brings node 1 up to date with that.
	client := connect(t, b)
	_, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(t.Context(), client.SeedBrokers()[0])
	must(t, err)
	reply, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client.SeedBrokers()[0])
	must(t, err)
	addrs := b.Addrs()
	for _, listed := range reply.Brokers {
		if got := fmt.Sprintf("%s:%d", listed.Host, listed.Port); got != addrs[listed.NodeID-1] {
			t.Errorf("node %d is listed at %s, and the addresses are %v", listed.NodeID, got, addrs)
		}
	}
	if len(reply.Brokers) != 3 {
		t.Errorf("got %+v", reply.Brokers)
	}
}

func TestAFolderKeepsItsNumberOfNodes(t *testing.T) {
	single, three, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	must(t, start(t, broker.Config{Listen: anyPort, DataDir: single}).Close())
	must(t, os.WriteFile(filepath.Join(foreign, "thesis.tex"), nil, 0o600))
	running := start(t, broker.Config{Listen: anyPort, DataDir: three, Nodes: 3})
	wantRefusal(t, broker.Config{Listen: anyPort, DataDir: three, Nodes: 3}, "locked by another running broker")
	must(t, running.Close())
	for want, config := range map[string]broker.Config{
		"of 3 nodes, not 1":           {DataDir: three},
		"of 3 nodes, not 2":           {DataDir: three, Nodes: 2},
		"of 3 nodes, not 5":           {DataDir: three, Nodes: 5},
		"holds a single node":         {DataDir: single, Nodes: 3},
		"not a brokerlab data folder": {DataDir: foreign, Nodes: 3},
	} {
		before, _ := os.ReadDir(config.DataDir)
		config.Listen = anyPort
		wantRefusal(t, config, want)
		if after, _ := os.ReadDir(config.DataDir); len(after) != len(before) {
			t.Errorf("%s: the folder held %v, and now holds %v", want, before, after)
		}
	}
}

func TestOneBadFolderStopsALocalClusterFromStarting(t *testing.T) {
	config := broker.Config{Listen: anyPort, Nodes: 3, DataDir: t.TempDir()}
	must(t, start(t, config).Close())
	must(t, os.WriteFile(filepath.Join(config.DataDir, "node-2", "brokerlab.json"), []byte("{"), 0o600))
	wantRefusal(t, config, "node-2: brokerlab.json is damaged")
}
