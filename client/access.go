package client

import (
	"crypto/tls"
	"errors"
)

// Access is what a system asks of those who connect. Its zero value offers nothing.
type Access struct {
	// TLS, if set, is used for every connection. The TLS form of a URL implies the system's roots.
	TLS *tls.Config
	// A Password without a User is a token on NATS, and the default user's on Redis.
	User, Password string
	// Mechanism is for Kafka. Empty means the strongest that the broker offers, and Plain only under TLS.
	Mechanism Mechanism
}

// Mechanism is a way to log in by SASL.
type Mechanism string

// The mechanisms.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
)

// ErrLogin is wrapped by the error of a system that did not accept the user and password, or their absence.
var ErrLogin = errors.New("the login was refused")
