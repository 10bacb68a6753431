// Package sasl owns the broker's side of a login: PLAIN (RFC 4616) and SCRAM
// (RFC 5802). It does no I/O, and no error holds anything that a client sent.
package sasl

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"maps"
	"strings"
)

// Mechanisms are those on offer.
var Mechanisms = []string{"SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"}

var (
	errRefused   = errors.New("the user name or the password is wrong")
	errMalformed = errors.New("the message does not follow the SASL mechanism")
	errOtherUser = errors.New("a user cannot act as another")
)

// Users are those who may log in. It is safe for concurrent use.
type Users struct {
	passwords map[string]string
	// key makes a salt for any name, and a password for an unknown one, so that
	// neither a reply nor its time shows who exists.
	key []byte
}

// NewUsers returns nil if there are none.
func NewUsers(passwords map[string]string) *Users {
	if len(passwords) == 0 {
		return nil
	}
	return &Users{passwords: maps.Clone(passwords), key: []byte(rand.Text())}
}

func (u *Users) lookUp(name string) (password string, salt []byte) {
	password, known := u.passwords[name]
	if unguessable := sign(sha256.New, u.key, "password "+name); !known {
		password = string(unguessable)
	}
	return password, sign(sha256.New, u.key, "salt "+name)
}

// Exchange is one attempt to log in. It is over once Step is done or has failed.
type Exchange interface {
	Step(message []byte) (reply []byte, done bool, err error)
}

// Begin returns nil for a mechanism that is not on offer.
func (u *Users) Begin(mechanism string) Exchange {
	switch mechanism {
	case "SCRAM-SHA-512":
		return &scram{users: u, hash: sha512.New}
	case "SCRAM-SHA-256":
		return &scram{users: u, hash: sha256.New}
	case "PLAIN":
		return plain{u}
	}
	return nil
}

type plain struct{ users *Users }

func (p plain) Step(message []byte) (reply []byte, done bool, err error) {
	fields := strings.Split(string(message), "\x00")
	if len(fields) != 3 {
		return nil, false, errMalformed
	}
	actsAs, name, given := fields[0], fields[1], fields[2]
	password, salt := p.users.lookUp(name)
	switch {
	case actsAs != "" && actsAs != name:
		return nil, false, errOtherUser
	// Signatures have one length, which passwords do not.
	case !hmac.Equal(sign(sha256.New, salt, given), sign(sha256.New, salt, password)):
		return nil, false, errRefused
	}
	return nil, true, nil
}
