package target

import "testing"

func TestLoginsAndTLSInURLs(t *testing.T) {
	for text, want := range map[string]Ref{
		"amqps://me:p@ss/w%25@a,b:1/v":   {URL: "amqps://a:5671,b:1/v", Login: Login{User: "me", Password: "p@ss/w%"}},
		"amqp://me:x@a, amqp://me:x@b":   {URL: "amqp://a:5672,b:5672", Login: Login{User: "me", Password: "x"}},
		"KAFKA+SSL://a":                  {URL: "kafka+tls://a:9092"},
		"rediss+sentinel://:x@a/primary": {URL: "rediss+sentinel://a:26379/primary", Login: Login{Password: "x"}},
		"tls://token@a?monitor=a":        {URL: "nats+tls://a:4222?monitor=a:8222", Login: Login{User: "token", Lone: true}},
	} {
		if got, err := Parse(Any, text, "."); err != nil || got != want {
			t.Errorf("%s gives %+v and %v", text, got, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"--target=amqp://me:se@cret@a/v":           "--target=amqp://me@a/v",
		"target=nats://secret@a;redis://:secret@b": "target=nats://a;redis://b",
		"amqp://me:secret@a,amqp://me:secret@b":    "amqp://me@a,amqp://me@b",
		"amqp://me:sec;ret@a":                      "amqp://a",
		"kafka+tls://me@a;nats://me:secret@a":      "kafka+tls://me@a;nats://me:@a",
		"name=me@home":                             "name=me@home",
	} {
		if got := Redact(text); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
