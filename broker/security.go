package broker

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/sasl"
)

const minPeerSecretBytes = 16

func (c Config) secured() bool { return c.TLS != nil || len(c.Users) > 0 }

func (c Config) checkSecurity() error {
	for name, password := range c.Users {
		if name == "" || password == "" || strings.Contains(name+password, "\x00") {
			return fmt.Errorf("user %q: want a name and a password, neither of them empty or with a zero byte", name)
		}
	}
	switch {
	case c.TLS != nil && len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("TLS needs a certificate")
	case c.PeerSecret != "" && len(c.PeerSecret) < minPeerSecretBytes:
		return fmt.Errorf("the peers' secret needs at least %d bytes", minPeerSecretBytes)
	case c.PeerSecret == "" && len(c.Peers) > 1 && c.secured():
		return errors.New("a cluster with TLS or logins needs a secret for its peers, or anybody could act as one of them")
	}
	return nil
}

// security is what stands between a node and its ports. Each part may be nil.
type security struct {
	clients *tls.Config
	users   *sasl.Users
	peers   *peer.Secret
}

func (c Config) security() (s security, err error) {
	s.clients, s.users = c.TLS.Clone(), sasl.NewUsers(c.Users)
	secret := c.PeerSecret
	if secret == "" && c.Nodes > 1 && c.secured() {
		secret = rand.Text()
	}
	if secret != "" {
		s.peers, err = peer.NewSecret(secret)
	}
	return s, err
}

// guard puts a node's sockets behind it, with a warning for each that is open to a network.
func (s security) guard(c *node.Config) {
	switch c.Users = s.users; {
	case s.users == nil && (s.clients == nil || s.clients.ClientAuth != tls.RequireAndVerifyClientCert):
		warnIfOpen(c.Listener, "a login: whoever reaches this port can read, write and delete every topic", c.Logger)
	case s.clients == nil:
		warnIfOpen(c.Listener, "TLS: whoever sees the traffic can read the records, and any password sent by PLAIN", c.Logger)
	}
	if s.clients != nil {
		c.Listener = tls.NewListener(c.Listener, s.clients)
	}
	switch {
	case c.PeerListener == nil:
	case s.peers == nil:
		warnIfOpen(c.PeerListener, "a secret: whoever reaches this port can act as a node of the cluster", c.Logger)
	default:
		c.PeerListener, c.Dial = s.peers.Listener(c.PeerListener), s.peers.Dialer(c.Dial)
	}
}

func warnIfOpen(l net.Listener, lack string, logger *slog.Logger) {
	if addr := l.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() {
		logger.Warn("listening beyond loopback without "+lack, "address", addr.String())
	}
}
