package sasl

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"
	"strings"
)

// iterations is the least that Kafka's clients accept. Nothing hashed is stored, so more would protect nothing.
const iterations = 4096

var unescapeName = strings.NewReplacer("=2C", ",", "=3D", "=")

// scram is written here because librdkafka before 2.6.1 repeats its own part of
// the nonce, which Kafka accepts and the libraries for Go do not.
type scram struct {
	users *Users
	hash  func() hash.Hash

	// Set by the first message.
	name, header             string
	clientNonce, serverNonce string
	transcript               string
}

func (s *scram) Step(message []byte) (reply []byte, done bool, err error) {
	if s.transcript == "" {
		reply, err = s.challenge(string(message))
		return reply, false, err
	}
	reply, err = s.verify(string(message))
	return reply, err == nil, err
}

func (s *scram) challenge(message string) ([]byte, error) {
	fields := strings.Split(message, ",")
	if len(fields) < 4 || fields[0] != "n" && fields[0] != "y" {
		return nil, errMalformed
	}
	name, hasName := strings.CutPrefix(fields[2], "n=")
	nonce, hasNonce := strings.CutPrefix(fields[3], "r=")
	switch {
	case !hasName || !hasNonce || nonce == "":
		return nil, errMalformed
	case fields[1] != "" && fields[1] != "a="+name:
		return nil, errOtherUser
	}
	s.name, s.header = unescapeName.Replace(name), fields[0]+","+fields[1]+","
	s.clientNonce, s.serverNonce = nonce, rand.Text()
	_, salt := s.users.lookUp(s.name)
	reply := fmt.Sprintf("r=%s%s,s=%s,i=%d", nonce, s.serverNonce, base64.StdEncoding.EncodeToString(salt), iterations)
	s.transcript = message[len(s.header):] + "," + reply
	return []byte(reply), nil
}

func (s *scram) verify(message string) ([]byte, error) {
	signed, encodedProof, _ := strings.Cut(message, ",p=")
	proof, err := base64.StdEncoding.DecodeString(encodedProof)
	fields, nonce := strings.Split(signed, ","), s.clientNonce+s.serverNonce
	if err != nil || len(fields) < 2 || fields[0] != "c="+base64.StdEncoding.EncodeToString([]byte(s.header)) ||
		fields[1] != "r="+nonce && fields[1] != "r="+s.clientNonce+nonce {
		return nil, errMalformed
	}
	password, salt := s.users.lookUp(s.name)
	salted, err := pbkdf2.Key(s.hash, password, salt, iterations, s.hash().Size())
	if err != nil {
		return nil, err
	}
	transcript := s.transcript + "," + signed
	clientKey, stored := sign(s.hash, salted, "Client Key"), s.hash()
	stored.Write(clientKey)
	expected := sign(s.hash, stored.Sum(nil), transcript)
	subtle.XORBytes(expected, expected, clientKey)
	if !hmac.Equal(proof, expected) {
		return nil, errRefused
	}
	return base64.StdEncoding.AppendEncode([]byte("v="), sign(s.hash, sign(s.hash, salted, "Server Key"), transcript)), nil
}

func sign(with func() hash.Hash, key []byte, text string) []byte {
	mac := hmac.New(with, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
