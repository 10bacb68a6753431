package peer

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"testing"
)

func TestOnlyWhoeverHasTheSecretActsAsANode(t *testing.T) {
	secretOf := func(text string) *Secret {
		s, err := NewSecret(text)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	bare := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Addresses: map[int32]string{1: listener.Addr().String(), 2: ""}, Logger: slog.New(slog.DiscardHandler)}
	served := config
	served.Self, served.Listener = 1, secretOf("ours").Listener(listener)
	network := Start(served)
	defer func() { _ = network.Close() }()
	defer network.Serve(Fetch, func(_ context.Context, _ int32, conn net.Conn) { _, _ = io.WriteString(conn, "records") })()

	// Both accept any server, so that it is the server which refuses. The second has copied its certificate.
	credulous, thief := secretOf("theirs"), secretOf("theirs")
	credulous.config.VerifyConnection, thief.config.VerifyConnection = nil, nil
	thief.config.Certificates = []tls.Certificate{{Certificate: secretOf("ours").config.Certificates[0].Certificate, PrivateKey: thief.config.Certificates[0].PrivateKey}}
	for name, dial := range map[string]Dialer{"ours": secretOf("ours").Dialer(bare), "none": bare, "another": credulous.Dialer(bare), "a copy": thief.Dialer(bare)} {
		config.Self, config.Dial = 2, dial
		var got []byte
		if conn, err := Start(config).Dial(t.Context(), 1, Fetch); err == nil {
			got, _ = io.ReadAll(conn)
			_ = conn.Close()
		}
		if (string(got) == "records") != (name == "ours") {
			t.Errorf("with %s as its secret, a node got %q", name, got)
		}
	}
	if _, err := secretOf("theirs").Dialer(bare)(t.Context(), listener.Addr().String()); err == nil {
		t.Error("a node followed a leader with another secret")
	}
}
