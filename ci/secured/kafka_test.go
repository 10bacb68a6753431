package secured

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// kafka has a plain listener for its operator, and one with TLS and SASL on which nothing is allowed without an ACL.
type kafka struct {
	t     *testing.T
	certs testenv.Certificates
	// address is the secured one.
	address  string
	operator *kgo.Client
	*kadm.Client
}

func startKafka(t *testing.T) kafka {
	testenv.NeedKafka(t)
	k := kafka{t: t, certs: testenv.NewCertificates(t)}
	plain, _ := freeAddress(t)
	controller, _ := freeAddress(t)
	k.address, _ = freeAddress(t)
	config := writeFile(t, "server.properties", fmt.Sprintf(`process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,SASL_SSL://%[3]s
advertised.listeners=PLAINTEXT://%[1]s,SASL_SSL://%[3]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
log.dirs=%[4]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
sasl.enabled.mechanisms=SCRAM-SHA-512,SCRAM-SHA-256,PLAIN
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="%[6]s";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin
quota.window.num=2
`, plain, controller, k.address, t.TempDir(), k.certs.Both, password))
	java := []string{"java", "-cp", filepath.Join(os.Getenv("KAFKA_HOME"), "libs", "*"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + t.TempDir()}
	format := slices.Concat(java, []string{"kafka.tools.StorageTool", "format", "--cluster-id=c2VjdXJlZC1rYWZrYS0xMg", "--config", config})
	for _, user := range []string{"admin", "alice"} {
		format = append(format, "--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", user, password))
	}
	if out, err := exec.Command(format[0], format[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	serve(t, k.address, append(java, "kafka.Kafka", config)...)
	var err error
	k.operator, err = kgo.NewClient(kgo.SeedBrokers(plain), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	must(t, err)
	t.Cleanup(k.operator.Close)
	k.Client = kadm.NewClient(k.operator)
	eventually(t, func() error {
		_, err := k.CreateTopic(t.Context(), 3, 1, map[string]*string{"retention.ms": new("86400000")}, "orders")
		return err
	})
	return k
}

func (k kafka) as(user string, args ...string) []string {
	return append([]string{"--target", "kafka+tls://" + k.address, "--ca-file", k.certs.CA, "--user", user}, args...)
}

func onOrders(op kadm.ACLOperation) *kadm.ACLBuilder {
	return kadm.NewACLs().Allow("User:alice").AllowHosts("*").Topics("orders").Operations(op).ResourcePatternType(kadm.ACLPatternLiteral)
}

// allow and forbid return once the broker has applied the change, which it does after the controller has answered.
func (k kafka) allow(acl *kadm.ACLBuilder) {
	_, err := k.CreateACLs(k.t.Context(), acl)
	must(k.t, err)
	k.awaitACLs(acl, 1)
}

func (k kafka) forbid(acl *kadm.ACLBuilder) {
	_, err := k.DeleteACLs(k.t.Context(), acl)
	must(k.t, err)
	k.awaitACLs(acl, 0)
}

func (k kafka) awaitACLs(acl *kadm.ACLBuilder, want int) {
	eventually(k.t, func() error {
		found, err := k.DescribeACLs(k.t.Context(), acl)
		if err == nil && len(found[0].Described) != want {
			err = fmt.Errorf("the broker has %+v", found)
		}
		return err
	})
}

// writeBeside is another team's producer, until the test ends.
func (k kafka) writeBeside() {
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	k.t.Cleanup(func() { cancel(); writing.Wait() })
	write := func() error {
		return k.operator.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("somebody else's order, longer than a stamp")}).FirstErr()
	}
	must(k.t, write())
	writing.Go(func() {
		for retry.Pause(ctx, 5*time.Millisecond) {
			_ = write()
		}
	})
}

// state is all that a guest must leave as it was.
func (k kafka) state() (topics []string, configs kadm.ResourceConfigs, starts map[string]map[int32]kgo.Offset) {
	listed, err := k.ListTopics(k.t.Context())
	must(k.t, err)
	configs, err = k.DescribeTopicConfigs(k.t.Context(), "orders")
	must(k.t, err)
	first, err := k.ListStartOffsets(k.t.Context(), "orders")
	must(k.t, err)
	return append(listed.Names(), listed["orders"].ID.String(), fmt.Sprint(len(listed["orders"].Partitions))), configs, first.KOffsets()
}

func TestApacheKafka(t *testing.T) {
	k := startKafka(t)
	t.Run("TLS and SASL", k.testLogins)
	k.allow(onOrders(kadm.OpRead))
	k.allow(onOrders(kadm.OpWrite))
	k.allow(kadm.NewACLs().Allow("User:alice").AllowHosts("*").Groups("alices").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral))
	k.writeBeside()
	t.Run("a guest", k.testGuest)
	t.Run("a preflight", k.testPreflight)
	t.Run("a quota", k.testQuota)
}

func (k kafka) testLogins(t *testing.T) {
	brokerlab(t, password, "run", k.as("admin")...).want(0)
	brokerlab(t, "", "run", "--target", "kafka+tls://admin:"+password+"@"+k.address, "--ca-file", k.certs.CA, "--mechanism", "plain").want(0)
	brokerlab(t, wrongPassword, "run", k.as("admin")...).want(exitCouldNotRun, "the login was refused: wrong password for admin")
	brokerlab(t, "", "run", "--target", "kafka+tls://"+k.address, "--ca-file", k.certs.CA).want(exitCouldNotRun, "login")
	brokerlab(t, password, "run", "--target", "kafka+tls://admin@"+k.address).want(exitCouldNotRun, "--ca-file")
	brokerlab(t, password, "run", "--target", "kafka://admin@"+k.address).want(exitCouldNotRun, "TLS")
	for _, kind := range []string{"JKS", "PKCS12"} {
		store := filepath.Join(t.TempDir(), "trust store")
		must(t, exec.Command("keytool", "-importcert", "-noprompt", "-file", k.certs.CA, "-storetype", kind, "-keystore", store, "-storepass", password).Run())
		brokerlab(t, "", "run", "--client-properties", writeFile(t, "client.properties", fmt.Sprintf("\ufeffbootstrap.servers=%s\r\nsecurity.protocol=SASL_SSL\r\n"+
			"sasl.mechanism=SCRAM-SHA-512\r\nsasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n  username=\"admin\" \\\r\n  password=\"%s\";\r\n"+
			"ssl.truststore.location=%s\r\nssl.truststore.password=%[2]s\r\n", k.address, password, store))).want(0, "kafka+tls://"+k.address)
	}
}

var guest = []string{"--topic", "orders", "--group", "alices"}

func (k kafka) testGuest(t *testing.T) {
	topics, configs, starts := k.state()
	// The second run meets the offsets of the first, and what others wrote in between.
	for range 2 {
		r := brokerlab(t, password, "run", k.as("alice", guest...)...).want(0, "The promise is unknown").result()
		if m := r.Messages; !r.PromiseUnknown || m.Sent != 360 || m.Received != m.Sent || m.ReadBack != m.Sent || r.Load.Partitions != 3 {
			t.Errorf("got %+v, in %d partitions", m, r.Load.Partitions)
		}
	}
	if r := brokerlab(t, password, "run", k.as("alice", "--topic", "orders", "--durability", "none", "--set", "workload.assignment=fixed")...).want(0, "as it was stated").result(); r.PromiseUnknown {
		t.Error("the promise was stated, and is still unknown")
	}
	if topicsAfter, configsAfter, startsAfter := k.state(); !reflect.DeepEqual([]any{topics, configs, starts}, []any{topicsAfter, configsAfter, startsAfter}) {
		t.Errorf("the cluster had %v, %v and %v, and now has %v, %v and %v", topics, configs, starts, topicsAfter, configsAfter, startsAfter)
	}
}

func (k kafka) testPreflight(t *testing.T) {
	k.t = t
	brokerlab(t, password, "run", k.as("alice")...).want(exitCouldNotRun, "alice lacks CREATE on the topic brokerlab-", "DELETE on the topic", "READ on the group", "--topic")
	brokerlab(t, password, "run", k.as("alice", "--topic", "orders", "--group", "bobs")...).want(exitCouldNotRun, "alice lacks READ on the group bobs. Nothing was sent")
	k.forbid(onOrders(kadm.OpWrite))
	defer k.allow(onOrders(kadm.OpWrite))
	brokerlab(t, password, "run", k.as("alice", guest...)...).want(exitCouldNotRun, "alice lacks WRITE on the topic orders. Nothing was sent")

	// A prefix that allows all but deleting would leave topics behind.
	k.allow(kadm.NewACLs().Allow("User:alice").AllowHosts("*").Groups("a.").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternPrefixed))
	for _, op := range []kadm.ACLOperation{kadm.OpCreate, kadm.OpRead, kadm.OpWrite, kadm.OpDelete} {
		if op == kadm.OpDelete {
			brokerlab(t, password, "run", k.as("alice", "--prefix", "a.")...).want(exitCouldNotRun, "alice lacks DELETE on the topic a.brokerlab-")
		}
		k.allow(kadm.NewACLs().Allow("User:alice").AllowHosts("*").Topics("a.").Operations(op).ResourcePatternType(kadm.ACLPatternPrefixed))
	}
	brokerlab(t, password, "run", k.as("alice", "--prefix", "a.")...).want(0)
}

func (k kafka) testQuota(t *testing.T) {
	alice := kadm.ClientQuotaEntity{{Type: "user", Name: new("alice")}}
	altered, err := k.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{Entity: alice, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 200_000}}}})
	must(t, err)
	must(t, altered[0].Err)
	eventually(t, func() error {
		found, err := k.DescribeClientQuotas(t.Context(), false, nil)
		if err == nil && len(found) == 0 {
			err = kerr.ResourceNotFound
		}
		return err
	})
	o := brokerlab(t, password, "run", k.as("alice", append(guest, "--rate", "600", "--expect", "throughput=590")...)...)
	if q := o.want(exitInconclusive, "A quota throttled the clients").result().Throttling; q == nil || q.Seconds < 0.1 {
		t.Errorf("the result has %+v", q)
	}
	report, err := os.ReadFile(filepath.Join(o.dir, "report.html"))
	if must(t, err); !bytes.Contains(report, []byte("A quota held the clients back")) {
		t.Error("the report does not show the throttling")
	}
	search := brokerlab(t, password, "capacity", k.as("alice", append(guest, "--max-rate", "600", "--max-bytes", "1MiB")...)...).want(exitInconclusive, "ceiling on bytes")
	study, err := result.LoadStudy(search.dir)
	if must(t, err); study.Capacity.Trials[0].Held || study.Capacity.Trials[0].Limit != result.QuotaLimit {
		t.Errorf("the search took its first probe for %+v", study.Capacity.Trials[0])
	}
}
