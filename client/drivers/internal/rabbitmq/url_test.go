package rabbitmq

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	got, err := ParseURL("one,[::1],two:1/a%2Fb", false)
	want := Cluster{Addresses: []string{"one:5672", "[::1]:5672", "two:1"}, VirtualHost: "a/b"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v)", got, err)
	}
	for _, bad := range []string{"one/secret%", "", "one,,two", "one?password=secret"} {
		if _, err := ParseURL(bad, false); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}
