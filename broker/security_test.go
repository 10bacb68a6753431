package broker_test

import (
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/brokerlab/brokerlab/broker"
)

var alice = map[string]string{"alice": "right"}

func TestAClusterWithUsersReplicatesForThemAlone(t *testing.T) {
	t.Parallel()
	b := start(t, broker.Config{Listen: anyPort, Nodes: 3, Users: alice, Settings: map[string]string{"default.replication.factor": "3"}})
	client := connect(t, b, kgo.AllowAutoTopicCreation(), kgo.SASL(scram.Auth{User: "alice", Pass: "right"}.AsSha512Mechanism()))
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte("x")}).FirstErr())
	if _, copied := b.Replicated(); copied == 0 {
		t.Error("nothing reached the followers")
	}
	if err := connect(t, b, kgo.SASL(plain.Auth{User: "alice", Pass: "wrong"}.AsMechanism())).Ping(t.Context()); !errors.Is(err, kerr.SaslAuthenticationFailed) {
		t.Errorf("a wrong password got %v", err)
	}
}

func TestNothingIsServedBeforeALogin(t *testing.T) {
	t.Parallel()
	b := start(t, broker.Config{Listen: anyPort, Users: alice})
	handshake := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}
	try := func(password string) kmsg.Request {
		return &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00" + password)}
	}
	for name, c := range map[string]struct {
		requests []kmsg.Request
		replies  int
	}{
		"a login":                {[]kmsg.Request{handshake, try("right")}, 3},
		"no login":               {nil, 0},
		"only a handshake":       {[]kmsg.Request{handshake}, 1},
		"no handshake":           {[]kmsg.Request{try("right")}, 1},
		"a second try":           {[]kmsg.Request{handshake, try("wrong"), try("right")}, 2},
		"an unknown mechanism":   {[]kmsg.Request{&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "GSSAPI"}, try("right")}, 1},
		"a login that is a page": {[]kmsg.Request{&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: strings.Repeat("x", 20_000)}}, 0},
	} {
		conn, err := net.Dial("tcp", b.Addr())
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		replies := 0
		for _, request := range append(c.requests, new(kmsg.MetadataRequest)) {
			var size int32
			_, _ = conn.Write(new(kmsg.RequestFormatter).AppendRequest(nil, request, 1))
			if binary.Read(conn, binary.BigEndian, &size) != nil {
				break
			}
			_, _ = io.CopyN(io.Discard, conn, int64(size))
			replies++
		}
		if _ = conn.Close(); replies != c.replies {
			t.Errorf("with %s, %d requests were answered, want %d", name, replies, c.replies)
		}
	}
}

func TestALoginWithoutTLSGetsAnotherWarning(t *testing.T) {
	var log strings.Builder
	must(t, start(t, broker.Config{Listen: "0.0.0.0:0", Users: alice, Logger: slog.New(slog.NewTextHandler(&log, nil))}).Close())
	if !strings.Contains(log.String(), "without TLS") || strings.Contains(log.String(), "without a login") {
		t.Errorf("it logged %q", log.String())
	}
}
