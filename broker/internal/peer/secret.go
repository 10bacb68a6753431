package peer

import (
	"context"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
)

// secretIterations makes each guess at a secret cost some milliseconds.
const secretIterations = 50_000

var errOtherSecret = errors.New("the other end does not have this cluster's secret")

// Secret keeps a cluster's connections to those who know it. All nodes make the
// same key of it, and speak TLS only with whoever proves to have that key.
type Secret struct{ config *tls.Config }

// NewSecret prepares one.
func NewSecret(text string) (*Secret, error) {
	seed, err := pbkdf2.Key(sha256.New, text, []byte(magic), secretIterations, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public, template := private.Public().(ed25519.PublicKey), &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &Secret{&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		MinVersion:   tls.VersionTLS13, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
		InsecureSkipVerify: true, // The key is checked in place of a name and an authority.
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherSecret
			}
			return nil
		},
	}}, nil
}

// Listener returns l with the secret demanded of each connection.
func (s *Secret) Listener(l net.Listener) net.Listener { return tls.NewListener(l, s.config) }

// Dialer opens a connection.
type Dialer = func(ctx context.Context, address string) (net.Conn, error)

// Dialer returns dial with the secret demanded of each connection.
func (s *Secret) Dialer(dial Dialer) Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, address)
		if err != nil {
			return nil, err
		}
		secured := tls.Client(conn, s.config)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return secured, nil
	}
}
