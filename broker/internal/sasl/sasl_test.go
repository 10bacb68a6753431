package sasl

import (
	"errors"
	"strings"
	"testing"

	client "github.com/twmb/franz-go/pkg/sasl"
	plainclient "github.com/twmb/franz-go/pkg/sasl/plain"
	scramclient "github.com/twmb/franz-go/pkg/sasl/scram"
)

const oddName, password = "a=b,c é", "pässword,="

var users = NewUsers(map[string]string{oddName: password})

func mechanisms(actsAs, name, password string) []client.Mechanism {
	auth := scramclient.Auth{Zid: actsAs, User: name, Pass: password}
	return []client.Mechanism{auth.AsSha256Mechanism(), auth.AsSha512Mechanism(), plainclient.Auth{Zid: actsAs, User: name, Pass: password}.AsMechanism()}
}

// logIn returns what the client sent, and the broker's refusal.
func logIn(t *testing.T, mechanism client.Mechanism) (sent [][]byte, err error) {
	session, message, err := mechanism.Authenticate(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	for exchange := users.Begin(mechanism.Name()); ; {
		sent = append(sent, message)
		reply, done, err := exchange.Step(message)
		if err != nil {
			return sent, err
		}
		if _, message, err = session.Challenge(reply); err != nil {
			t.Fatalf("the client does not trust the broker: %v", err)
		}
		if done {
			return sent, nil
		}
	}
}

func TestOnlyTheRightNameAndPasswordLogIn(t *testing.T) {
	for _, c := range []struct {
		actsAs, name, password string
		want                   error
	}{
		{"", oddName, password, nil},
		{oddName, oddName, password, nil},
		{"", oddName, password + "x", errRefused},
		{"", "nobody", password, errRefused},
		{"admin", oddName, password, errOtherUser},
	} {
		for _, mechanism := range mechanisms(c.actsAs, c.name, c.password) {
			if _, err := logIn(t, mechanism); !errors.Is(err, c.want) {
				t.Errorf("%s with %+v: got %v", mechanism.Name(), c, err)
			}
		}
	}
	if _, done, _ := users.Begin("PLAIN").Step([]byte("\x00nobody\x00")); done {
		t.Error("an unknown user got in with no password")
	}
}

func TestARecordedLoginCannotBePlayedAgain(t *testing.T) {
	mechanism := mechanisms("", oddName, password)[0]
	sent, _ := logIn(t, mechanism)
	exchange := users.Begin(mechanism.Name())
	for _, message := range sent {
		if _, done, _ := exchange.Step(message); done {
			t.Fatal("it logged in")
		}
	}
}

func FuzzNothingLogsInWithoutThePassword(f *testing.F) {
	f.Add("n,,n=alice,r=x", "c=biws,r=NONCE,p=AAAA")
	f.Add("\x00alice\x00", "")
	strangers := NewUsers(map[string]string{"alice": string(users.key)})
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, name := range Mechanisms {
			exchange := strangers.Begin(name)
			reply, done, err := exchange.Step([]byte(first))
			if err == nil && !done {
				nonce, _, _ := strings.Cut(string(reply[2:]), ",")
				_, done, _ = exchange.Step([]byte(strings.Replace(second, "NONCE", nonce, 1)))
			}
			if done {
				t.Fatalf("%s let it in", name)
			}
		}
	})
}
