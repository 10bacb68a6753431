package target

import (
	"strings"
	"testing"
)

func TestMonitoringPortsOfANATSURL(t *testing.T) {
	for text, want := range map[string]string{
		"nats://a,b:1":                          "nats://a:4222,b:1",
		"nats://a,b?monitor=a,b:2":              "nats://a:4222,b:4222?monitor=a:8222,b:2",
		"NATS://a/?Monitor=http://A:1, [::1]:2": "nats://a:4222?monitor=a:1,[::1]:2",
	} {
		if ref, err := Parse(Any, text, "."); err != nil || ref.URL != want {
			t.Errorf("%s gives %s and %v, want %s", text, ref.URL, err, want)
		}
	}
	for text, want := range map[string]string{
		"nats://a?token=secret":           "an option other than",
		"nats://a?monitor=a&token=secret": "an option other than",
		"nats://a?monitor=":               "monitor 1 of the URL is not a host",
		"nats://a?monitor=a,b/secret":     "monitor 2 of the URL has a path",
		"nats://a?monitor=me:secret@a":    "an @ after its hosts",
		"kafka://a?monitor=a":             "options, which are not supported",
	} {
		if _, err := Parse(Any, text, "."); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
