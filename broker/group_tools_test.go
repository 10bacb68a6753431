package broker_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

// startForGroups returns three nodes with the topic t, of four partitions.
func startForGroups(t *testing.T) (*broker.Broker, *kgo.Client) {
	t.Helper()
	b := start(t, broker.Config{Listen: anyPort, Nodes: 3, Settings: map[string]string{"group.initial.rebalance.delay.ms": "0"}})
	client := connect(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), 4, 3, nil, "t")
	must(t, err)
	must(t, b.CatchUp(t.Context()))
	return b, client
}

func committedSum(t *testing.T, client *kgo.Client) (sum int64) {
	t.Helper()
	offsets, err := kadm.NewClient(client).FetchOffsets(t.Context(), "g")
	must(t, err)
	offsets.Each(func(o kadm.OffsetResponse) { sum += o.At })
	return sum
}

func TestTwoKcatsShareAGroup(t *testing.T) {
	needProgram(t, "kcat")
	t.Parallel()
	b, client := startForGroups(t)
	const each = 25
	var members [2]*exec.Cmd
	var printed [2]strings.Builder
	for i := range members {
		members[i] = exec.CommandContext(t.Context(), "kcat", "-b", b.Addr(), "-G", "g", "-q", "-c", fmt.Sprint(3*each), "-f", "%p\n", "-X", "auto.offset.reset=earliest",
			"-X", "heartbeat.interval.ms=100", "-X", "auto.commit.interval.ms=100", "-X", "fetch.wait.max.ms=50", "t")
		members[i].Stdout = &printed[i]
		must(t, members[i].Start())
	}
	deadline := time.Now().Add(2 * time.Minute)
	await := func(what string, holds func() bool) {
		for ; !holds(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("waited in vain for %s", what)
			}
		}
	}
	await("two members", func() bool {
		described, err := kadm.NewClient(client).DescribeGroups(t.Context(), "g")
		return err == nil && described["g"].State == "Stable" && len(described["g"].Members) == 2
	})
	var records []*kgo.Record
	for i := range int32(4 * each) {
		records = append(records, &kgo.Record{Topic: "t", Partition: i % 4})
	}
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
	await("every record to be committed", func() bool { return committedSum(t, client) == 4*each })

	var shares []string
	for _, member := range members {
		must(t, member.Process.Signal(os.Interrupt))
	}
	for i, member := range members {
		must(t, member.Wait())
		partitions := strings.Fields(printed[i].String())
		slices.Sort(partitions)
		shares = append(shares, fmt.Sprint(len(partitions), slices.Compact(partitions)))
	}
	if slices.Sort(shares); !slices.Equal(shares, []string{"50 [0 1]", "50 [2 3]"}) {
		t.Errorf("the members read so many records from these partitions: %q", shares)
	}
}

func TestKafkaGroupToolsOnThreeNodes(t *testing.T) {
	home := os.Getenv("KAFKA_HOME")
	if home == "" {
		missingPeer(t, "KAFKA_HOME")
	}
	needProgram(t, "java")
	t.Parallel()
	b, client := startForGroups(t)
	tool := func(stdin, class, want string, args ...string) {
		t.Helper()
		java := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(home, "libs", "*"), "org.apache.kafka.tools." + class, "--bootstrap-server", b.Addr()}
		if printed := run(t, stdin, "java", append(java, args...)...); !regexp.MustCompile(want).MatchString(printed) {
			t.Fatalf("%s %v printed no %s:\n%s", class, args, want, printed)
		}
	}
	const consumer, groups = "consumer.ConsoleConsumer", "consumer.group.ConsumerGroupCommand"

	tool("k\ta\nk\tb\nk\tc\n", "ConsoleProducer", ``, "--topic", "t", "--reader-property", "parse.key=true")
	tool("", consumer, `(?m)^a\nb\nc$`, "--topic", "t", "--group", "g", "--from-beginning", "--max-messages", "3")
	// The consumer commits only the partitions whose start it had learned by then, so
	// neither the number of commits nor one for an empty partition can be counted on.
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), "t", "__consumer_offsets")
	must(t, err)
	commits := ends["__consumer_offsets"][coordinator.PartitionFor("g", 50)]
	var written string
	for partition, end := range ends["t"] {
		if end.Offset > 0 {
			written = fmt.Sprint("t:", partition)
		}
	}
	tool("", consumer, `"group":"g","topic":"t".*"offset":\d`, "--topic", "__consumer_offsets", "--partition", fmt.Sprint(commits.Partition),
		"--offset", "earliest", "--max-messages", fmt.Sprint(commits.Offset), "--formatter", "org.apache.kafka.tools.consumer.OffsetsMessageFormatter")
	tool("", groups, `(?m)^g\s+Empty`, "--list", "--state")
	tool("", groups, `(?m)^g\s+t\s+\d\s+1\s*$`, "--reset-offsets", "--group", "g", "--topic", written, "--shift-by", "-2", "--execute")
	tool("", groups, `(?m)^g\s+t\s+\d\s+1\s+3\s+2\s`, "--describe", "--group", "g")
	tool("", groups, `was successful`, "--delete", "--group", "g")
	if listed, err := kadm.NewClient(client).ListGroups(t.Context()); err != nil || slices.Contains(listed.Groups(), "g") {
		t.Errorf("after the deletion the groups are %v (%v)", listed.Groups(), err)
	}
}
