package broker_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/broker"
)

func TestKafkaAdminToolsOnThreeNodes(t *testing.T) {
	home := os.Getenv("KAFKA_HOME")
	if home == "" {
		missingPeer(t, "KAFKA_HOME")
	}
	needProgram(t, "java")
	t.Parallel()
	b := start(t, broker.Config{Listen: anyPort, Nodes: 3})
	tool := func(class, want string, args ...string) {
		t.Helper()
		java := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(home, "libs", "*"), class, "--bootstrap-server", b.Addr()}
		if printed := run(t, "", "java", append(java, args...)...); !regexp.MustCompile(want).MatchString(printed) {
			t.Fatalf("%s %v printed no %s:\n%s", class, args, want, printed)
		}
		must(t, b.CatchUp(t.Context())) // the next tool may ask any node
	}
	const topics, configs = "org.apache.kafka.tools.TopicCommand", "org.apache.kafka.tools.ConfigCommand"

	tool(topics, `Created topic orders`, "--create", "--topic", "orders", "--partitions", "2", "--replication-factor", "3", "--config", "segment.jitter.ms=5")
	tool(topics, `(?m)^orders$`, "--list")
	tool(topics, ``, "--alter", "--topic", "orders", "--partitions", "4")
	tool(configs, `Completed updating config for topic orders`,
		"--alter", "--topic", "orders", "--add-config", "min.insync.replicas=2", "--delete-config", "segment.jitter.ms")
	tool(configs, `for topic orders are:\s+min.insync.replicas=2 sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:.*\}\s*$`, "--describe", "--topic", "orders")
	tool(topics, `(?s)PartitionCount: 4\s+ReplicationFactor: 3\s+Configs: min.insync.replicas=2\s.*Partition: 3\s+Leader: \d\s+Replicas: \d,\d,\d\s+Isr: \d`,
		"--describe", "--topic", "orders")
	tool("org.apache.kafka.tools.ProducerPerformance", `(?m)^2000 records sent`,
		"--topic", "orders", "--num-records", "2000", "--record-size", "100", "--throughput", "-1")

	admin := kadm.NewClient(connect(t, b))
	ends, err := admin.ListEndOffsets(t.Context(), "orders")
	must(t, err)
	var stored int64
	ends.Each(func(end kadm.ListedOffset) { stored += end.Offset })
	if stored != 2000 {
		t.Errorf("%d records are stored", stored)
	}
	tool(topics, ``, "--delete", "--topic", "orders")
	if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, "orders"); err != nil {
		t.Errorf("the name of the deleted topic is not free: %v", err)
	}
}
