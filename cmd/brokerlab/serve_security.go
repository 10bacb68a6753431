package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/internal/login"
)

const peerSecretVariable = "BROKERLAB_PEER_SECRET"

// serveSecurity takes no secret from a flag, which every user of the machine could see.
type serveSecurity struct {
	server login.Server
}

func (s *serveSecurity) addTo(f *pflag.FlagSet) {
	f.StringVar(&s.server.Identity.Path, "cert-file", "", "serve TLS with the certificate in this `file`")
	f.StringVar(&s.server.Key.Path, "key-file", "", "the `file` with that certificate's key, if it is another")
	f.StringVar(&s.server.ClientTrust.Path, "client-ca-file", "", "admit only clients with a certificate from the CA in this `file`")
	f.StringVar(&s.server.User, "user", "", "demand a SASL login as this `name`, with the password in "+login.PasswordVariable)
	f.StringVar(&s.server.UsersFile, "users-file", "", "demand a SASL login as anyone in this `file` of name:password lines")
}

func (s *serveSecurity) apply(config *broker.Config) (err error) {
	if config.TLS, err = s.server.TLS(); err != nil {
		return err
	}
	if config.Users, err = s.server.Users(); err != nil {
		return err
	}
	config.PeerSecret = os.Getenv(peerSecretVariable)
	if config.PeerSecret == "" && len(config.Peers) > 1 && (config.TLS != nil || len(config.Users) > 0) {
		return fmt.Errorf("nodes with TLS or logins must prove themselves to each other; give them all the same secret, in %s", peerSecretVariable)
	}
	return nil
}
