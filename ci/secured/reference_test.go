package secured

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

// serveReference starts three nodes, each a process, that demand TLS and a login.
func serveReference(t *testing.T, certificates testenv.Certificates, more ...string) (address string) {
	t.Setenv("BROKERLAB_PEER_SECRET", "what only the nodes know")
	var peers, clients []string
	for _, id := range []string{"1", "2", "3"} {
		forPeers, _ := freeAddress(t)
		forClients, _ := freeAddress(t)
		peers, clients = append(peers, id+"="+forPeers), append(clients, forClients)
	}
	for i, address := range clients {
		serve(t, address, slices.Concat([]string{
			testenv.Binary(t), "serve", "--listen", address, "--node-id", peers[i][:1], "--peers", strings.Join(peers, ","),
			"--cert-file", certificates.Cert, "--key-file", certificates.Key, "--users-file", writeFile(t, "users", "alice:"+password),
			"--set", "default.replication.factor=3",
		}, more)...)
	}
	return clients[0]
}

func TestTheReferenceBrokerAdmitsARunWithACertificateAndAPassword(t *testing.T) {
	certificates := testenv.NewCertificates(t)
	guest := []string{"--target", "kafka+tls://" + serveReference(t, certificates, "--client-ca-file", certificates.CA), "--user", "alice", "--ca-file", certificates.CA}
	known := slices.Concat(guest, []string{"--cert-file", certificates.Both})
	brokerlab(t, password, "run", known...).want(0, "PASS")
	brokerlab(t, wrongPassword, "run", known...).want(3, "password")
	brokerlab(t, password, "run", guest...).want(3, "client certificate")
}

func TestOtherClientsLogInToTheReferenceBroker(t *testing.T) {
	if _, err := exec.LookPath("kcat"); err != nil {
		testenv.Missing(t, "kcat")
	}
	testenv.NeedKafka(t)
	certificates := testenv.NewCertificates(t)
	address := serveReference(t, certificates)
	run := func(stdin string, env []string, command ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), env...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
		return string(output)
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		kcat := []string{
			"kcat", "-q", "-m", "60", "-b", address, "-t", mechanism, "-X", "security.protocol=sasl_ssl", "-X", "ssl.ca.location=" + certificates.CA,
			"-X", "sasl.mechanism=" + mechanism, "-X", "sasl.username=alice", "-X", "sasl.password=" + password,
		}
		run("one\ntwo\n", nil, append(slices.Clone(kcat), "-P")...)
		if got := run("", nil, append(kcat, "-C", "-e")...); got != "one\ntwo\n" {
			t.Errorf("with %s, kcat read %q", mechanism, got)
		}
	}
	properties := writeFile(t, "client.properties", "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nssl.truststore.type=PEM\nssl.truststore.location="+certificates.CA+
		"\nsasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=\"alice\" password=\""+password+"\";\n")
	if got := run("", nil, "java", "-cp", os.Getenv("KAFKA_HOME")+"/libs/*", "org.apache.kafka.tools.TopicCommand",
		"--bootstrap-server", address, "--command-config", properties, "--list"); !strings.Contains(got, "PLAIN") {
		t.Errorf("the Java client listed %q", got)
	}
}

func TestFranzGosSCRAMTestsPassOnTheReferenceBroker(t *testing.T) {
	// It needs no Kafka, but is as slow to build as the tests that do.
	testenv.NeedKafka(t)
	address, _ := freeAddress(t)
	serve(t, address, testenv.Binary(t), "serve", "--listen", address, "--users-file", writeFile(t, "users", "alice:"+password))
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-timeout=2m", "-run=^TestSCRAMAuth", "github.com/twmb/franz-go/pkg/kgo")
	cmd.Env = append(os.Environ(), "KGO_SEEDS="+address, "KGO_TEST_SCRAM_SEEDS="+address, "KGO_TEST_SCRAM=alice:"+password)
	if output, err := cmd.CombinedOutput(); err != nil || strings.Count(string(output), "--- PASS: TestSCRAMAuth") < 2 {
		t.Errorf("%v\n%s", err, output)
	}
}
