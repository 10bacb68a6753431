package secured

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// testLogin takes a server that also asks for a client's certificate.
func testLogin(t *testing.T, url string, certs testenv.Certificates) (as func(user string, args ...string) []string) {
	as = func(user string, args ...string) []string {
		return append([]string{"--target", url, "--user", user, "--ca-file", certs.CA, "--cert-file", certs.Cert, "--key-file", certs.Key}, args...)
	}
	brokerlab(t, password, "run", as("admin")...).want(0)
	brokerlab(t, wrongPassword, "run", as("admin")...).want(exitCouldNotRun, "the login was refused: wrong password")
	brokerlab(t, password, "run", "--target", url, "--user", "admin", "--ca-file", certs.CA).want(exitCouldNotRun)
	brokerlab(t, password, "run", "--target", url, "--user", "admin", "--cert-file", certs.Both).want(exitCouldNotRun, "--ca-file")
	return as
}

func TestRedis(t *testing.T) {
	testenv.NeedRedis(t)
	certs := testenv.NewCertificates(t)
	address, port := freeAddress(t)
	serve(t, address, filepath.Join(os.Getenv("REDIS_HOME"), "bin", "redis-server"), writeFile(t, "redis.conf", fmt.Sprintf(`bind 127.0.0.1
port 0
tls-port %s
tls-cert-file %s
tls-key-file %s
tls-ca-cert-file %s
user default off
user admin on >%s ~* &* +@all
user alice on >%[5]s ~a.* +@all -config
user reader on >%[5]s ~* +@all -xadd
`, port, certs.Cert, certs.Key, certs.CA, password)))
	as := testLogin(t, "rediss://"+address, certs)
	brokerlab(t, password, "run", as("reader")...).want(exitCouldNotRun, "reader lacks XADD on brokerlab-")
	brokerlab(t, password, "run", as("alice")...).want(exitCouldNotRun, "XREAD on brokerlab-", "--prefix")
	brokerlab(t, password, "run", as("alice", "--prefix", "a.", "--pattern", "queue")...).want(0, "The promise is unknown")
}

func TestNATS(t *testing.T) {
	testenv.NeedNATS(t)
	certs := testenv.NewCertificates(t)
	address, _ := freeAddress(t)
	serve(t, address, filepath.Join(os.Getenv("NATS_HOME"), "bin", "nats-server"), "-c", writeFile(t, "nats.conf", fmt.Sprintf(`listen: %s
jetstream {store_dir: %q}
tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true}
accounts {team {jetstream: enabled, users: [
  {user: admin, password: %q},
  {user: keeper, password: %[6]q, permissions: {publish: {deny: ["$JS.API.STREAM.DELETE.*"]}}},
]}}
`, address, t.TempDir(), certs.Cert, certs.Key, certs.CA, password)))
	as := testLogin(t, "nats+tls://"+address, certs)
	brokerlab(t, password, "run", as("keeper")...).want(exitCouldNotRun, "keeper lacks publish on $JS.API.STREAM.DELETE.brokerlab-")

	// The second run comes within the stream's window for duplicates.
	conn, err := nats.Connect("tls://"+address, nats.UserInfo("admin", password), nats.RootCAs(certs.CA), nats.ClientCert(certs.Cert, certs.Key))
	must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	must(t, err)
	for name, storage := range map[string]jetstream.StorageType{"fleeting": jetstream.MemoryStorage, "lasting": jetstream.FileStorage} {
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{name}, Storage: storage})
		must(t, err)
	}
	for range 2 {
		brokerlab(t, password, "run", as("admin", "--topic", "fleeting,lasting")...).want(0, "kept in memory")
	}
}

func TestRabbitMQ(t *testing.T) {
	testenv.NeedRabbitMQ(t)
	certs := testenv.NewCertificates(t)
	address, port := freeAddress(t)
	// The testbed takes no listener among its settings.
	t.Setenv("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", `-rabbit ssl_listeners [{"127.0.0.1",`+port+`}]`)
	definitions := writeFile(t, "definitions.json", fmt.Sprintf(`{"vhosts": [{"name": "/"}],
"users": [{"name": "guest", "password": "guest", "tags": []}, {"name": "admin", "password": %q, "tags": []},
  {"name": "alice", "password": %[1]q, "tags": []}, {"name": "reader", "password": %[1]q, "tags": []}],
"permissions": [{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}, {"user": "admin", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
  {"user": "alice", "vhost": "/", "configure": "^$", "write": "^amq.default$", "read": "^orders$"}, {"user": "reader", "vhost": "/", "configure": "^$", "write": "^$", "read": "^orders$"}],
"queues": [{"name": "orders", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "quorum"}}]}`, password))
	cluster, err := testbed.Launch(t.Context(), testbed.Options{System: "rabbitmq", Dir: t.TempDir(), LogDir: t.TempDir(), Settings: map[string]string{
		"ssl_options.cacertfile": certs.CA, "ssl_options.certfile": certs.Cert, "ssl_options.keyfile": certs.Key,
		"ssl_options.verify": "verify_peer", "ssl_options.fail_if_no_peer_cert": "true", "load_definitions": definitions,
	}})
	must(t, err)
	defer func() { must(t, cluster.Close()) }()
	// The testbed waits for the plain listener, which RabbitMQ opens first.
	awaitListener(t, address)
	as := testLogin(t, "amqps://"+address, certs)
	brokerlab(t, password, "run", as("alice")...).want(exitCouldNotRun, "alice lacks read on the queue brokerlab-", "configure on the queue", "write on the exchange brokerlab-")
	brokerlab(t, password, "run", as("reader", "--topic", "orders")...).want(exitCouldNotRun, "reader lacks write on the exchange amq.default. Nothing was sent")
	brokerlab(t, password, "run", as("alice", "--topic", "orders")...).want(0)

	conn, err := amqp.Dial("amqp://guest:guest@" + cluster.Addresses()[0])
	must(t, err)
	defer func() { _ = conn.Close() }()
	ch, err := conn.Channel()
	must(t, err)
	await := func(what string, holds func(amqp.Queue) bool) {
		eventually(t, func() error {
			q, err := ch.QueueDeclarePassive("orders", true, false, false, false, nil)
			if err == nil && !holds(q) {
				err = fmt.Errorf("waiting for %s: %+v", what, q)
			}
			return err
		})
	}
	await("an empty queue", func(q amqp.Queue) bool { return q.Consumers+q.Messages == 0 })
	intruded := make(chan outcome)
	go func() {
		intruded <- brokerlab(t, password, "run", as("alice", "--topic", "orders", "--duration", "1m")...)
	}()
	await("the run's consumer", func(q amqp.Queue) bool { return q.Consumers > 0 })
	must(t, ch.Publish("", "orders", false, false, amqp.Publishing{Body: []byte("somebody else's")}))
	(<-intruded).want(exitInconclusive, "Somebody else's message reached the queue")
	await("their message", func(q amqp.Queue) bool { return q.Messages == 1 })
	brokerlab(t, password, "run", as("alice", "--topic", "orders")...).want(exitBadInput, "has 1 messages and 0 consumers that are not this run's")
	if m, _, err := ch.Get("orders", true); err != nil || string(m.Body) != "somebody else's" {
		t.Errorf("the queue holds %q, with %v", m.Body, err)
	}
}
