package broker_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/broker/brokertest"
)

// waitUntil polls, for what reaches a node some time after its cause has returned.
func waitUntil(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func setConfig(t *testing.T, client *kgo.Client, topic, name, value string) {
	t.Helper()
	altered, err := kadm.NewClient(client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic)
	must(t, err)
	must(t, altered[0].Err)
}

func TestAChangedMinimumReachesALeaderThatKeepsItsEpoch(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), brokertest.New(t)
	must(t, cluster.CreateTopic(ctx, "t", 1, map[string]string{"min.insync.replicas": "2"}))
	must(t, cluster.MoveLeader(ctx, "t", 0, "1"))
	must(t, cluster.Stop(ctx, "3"))
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()[0]), kgo.DisableIdempotentWrite(), kgo.RecordRetries(0))
	must(t, err)
	defer client.Close()
	produce := func() error { return client.ProduceSync(ctx, &kgo.Record{Topic: "t"}).FirstErr() }
	must(t, produce())

	setConfig(t, client, "t", "min.insync.replicas", "3")
	waitUntil(t, "a write to be refused", func() bool { return errors.Is(produce(), kerr.NotEnoughReplicas) })
	setConfig(t, client, "t", "min.insync.replicas", "2")
	waitUntil(t, "a write to be accepted", func() bool { return produce() == nil })
}

func TestAddedPartitionsAndChangedConfigsOutlastARestart(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), broker.Config{Listen: anyPort, DataDir: t.TempDir()}
	b := start(t, config)
	client := connect(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	_, err := kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, "t")
	must(t, err)
	grown, err := kadm.NewClient(client).UpdatePartitions(ctx, 3, "t")
	must(t, errors.Join(err, grown.Error()))
	setConfig(t, client, "t", "max.message.bytes", "200")
	must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Partition: 2}).FirstErr())
	must(t, b.Close())

	client = connect(t, start(t, config), kgo.ProducerBatchCompression(kgo.NoCompression()))
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, "t")
	must(t, err)
	if len(ends["t"]) != 3 || ends["t"][2].Offset != 1 {
		t.Errorf("the partitions end at %v", ends["t"])
	}
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: make([]byte, 300)}).FirstErr(); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("a record above the changed limit got %v", err)
	}
}

func TestMetadataCreatesAnInternalTopicInItsOwnShape(t *testing.T) {
	t.Parallel()
	client := connect(t, start(t, broker.Config{Listen: anyPort, Settings: map[string]string{"offsets.topic.num.partitions": "7"}}))
	request := kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("__consumer_offsets")}}}
	reply, err := request.RequestWith(t.Context(), client)
	must(t, err)
	if topic := reply.Topics[0]; !topic.IsInternal || len(topic.Partitions) != 7 {
		t.Errorf("got %+v", topic)
	}
}

func TestABrokersSettingsAreReadOnly(t *testing.T) {
	t.Parallel()
	admin := kadm.NewClient(connect(t, start(t, broker.Config{Listen: anyPort})))
	altered, err := admin.AlterBrokerConfigs(t.Context(), []kadm.AlterConfig{{Name: "num.partitions", Value: new("2")}}, 1)
	must(t, err)
	if !errors.Is(altered[0].Err, kerr.InvalidRequest) {
		t.Errorf("got %+v", altered)
	}
}

func TestAFencedBrokerIsDescribedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	cluster := brokertest.New(t)
	must(t, cluster.Stop(t.Context(), "3"))
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()[0]))
	must(t, err)
	defer client.Close()
	fenced := func(include bool) (flags []bool) {
		reply, err := (&kmsg.DescribeClusterRequest{EndpointType: 1, IncludeFencedBrokers: include}).RequestWith(t.Context(), client.SeedBrokers()[0])
		must(t, err)
		for _, b := range reply.Brokers {
			flags = append(flags, b.IsFenced)
		}
		return flags
	}
	waitUntil(t, "broker 3 to be listed as fenced", func() bool { return slices.Equal(fenced(true), []bool{false, false, true}) })
	if got := fenced(false); len(got) != 2 {
		t.Errorf("%d brokers are listed", len(got))
	}
}
