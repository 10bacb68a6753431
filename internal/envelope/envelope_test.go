package envelope

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestIDsAreFoundWholeOrNotAtAll(t *testing.T) {
	ids, one, other := NewIDs(0xabc), history.NewMessageID(2, 170), history.NewMessageID(0, 1)
	text := ids.Text(one)
	for in, want := range map[string][]history.MessageID{
		"invoice-" + text + "9":       {one},
		strings.ToUpper(text):         {one},
		text + ids.Text(other) + text: {one, other},
		text[:IDBytes-1]:              nil,
		NewIDs(0xabd).Text(one):       nil,
	} {
		if got := ids.Find(nil, []byte(in)); !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", in, got, want)
		}
	}
}

func TestSamplesKeepEveryByteButTheID(t *testing.T) {
	for _, c := range []struct{ place, file, want string }{
		{"json:id", `{"id": 7, "n": 1.50}`, `{"id": "ID", "n": 1.50}`},
		{"json:id", "{}\r\n\r\n{\"a\":{\"id\":1}}\r\n", `{"id":"ID"}|{"id":"ID","a":{"id":1}}`},
		{"json:a.id", "\ufeff[\n {\"a\": {\"id\": null}},\n {\"b\": \"{{key}}\"}\n]", `{"a": {"id": "ID"}}|{"a":{"id":"ID"},"b": "KEY"}`},
		{"json:id", "{\n  \"id\": \"order-{{id}}\"\n}", "{\n  \"id\": \"order-ID\"\n}"},
		{"value", "<order id='{{id}}'>{{{key}}}</order>", "<order id='ID'>{KEY}</order>"},
		{"header:trace", "one\ntwo", "one|two"},
		{"json:id", "{}\nplain", "samples:2: the sample is not JSON"},
		{"json:a.id", "{}\n{\n\"a\": 1}", "samples:2: the sample is not a JSON object"},
		{"value", "plain", "has no {{id}}"},
		{"key", " \n", "holds no sample"},
	} {
		path := filepath.Join(t.TempDir(), "samples")
		place, err := ParsePlace(c.place)
		if err != nil || os.WriteFile(path, []byte(c.file), 0o600) != nil {
			t.Fatal(c, err)
		}
		in, _, err := ReadInputs(path, place)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v: %v", c, err)
			}
			continue
		}
		var values []string
		for n := range in.samples {
			m := in.Make(nil, uint64(n), "ID", []byte("KEY"))
			if values = append(values, string(m.Value)); !strings.Contains(string(place.In(&client.Delivery{Key: m.Key, Value: m.Value, Headers: m.Headers})), "ID") {
				t.Errorf("%+v: the id is not at its place in %+v", c, m)
			}
		}
		if got := strings.Join(values, "|"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
