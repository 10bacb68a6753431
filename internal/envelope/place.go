package envelope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

// Part is a part of a message.
type Part string

// The parts. Value is anywhere in it.
const (
	Key    Part = "key"
	Header Part = "header"
	JSON   Part = "json"
	Value  Part = "value"
)

// Place is where a message carries its id. Name is a header's, or a JSON field's with dots between the levels.
type Place struct {
	Part Part
	Name string
}

// ParsePlace reads key, value, header:NAME or json:FIELD.
func ParsePlace(text string) (Place, error) {
	word, name, _ := strings.Cut(text, ":")
	part, known := yamlfile.Match(word, []string{string(Key), string(Header), string(JSON), string(Value)})
	p := Place{Part(part), strings.TrimSpace(name)}
	if named := p.Part == Header || p.Part == JSON; !known || named != (p.Name != "") || p.Part == JSON && slices.Contains(p.path(), "") {
		return p, fmt.Errorf("%.60q is no place for an id; write key, header:NAME, json:FIELD or value", text)
	}
	return p, nil
}

func (p Place) String() string { return strings.TrimSuffix(string(p.Part)+":"+p.Name, ":") }

func (p Place) path() []string { return strings.Split(p.Name, ".") }

// In returns the bytes of a message at the place, or nil.
func (p Place) In(d *client.Delivery) []byte {
	switch p.Part {
	case Key:
		return d.Key
	case Header:
		var all []byte
		for _, h := range d.Headers {
			if strings.EqualFold(h.Key, p.Name) {
				all = append(all, h.Value...)
			}
		}
		return all
	case JSON:
		from, to, missing, err := locate(d.Value, p.path())
		if err != nil || len(missing) > 0 {
			return nil
		}
		return d.Value[from:to]
	default:
		return d.Value
	}
}

// locate returns the span of the value at a path. If part of the path is missing,
// it is the span of the object that lacks it.
func locate(document []byte, path []string) (from, to int, missing []string, err error) {
	for to = len(document); len(path) > 0; path = path[1:] {
		decoder := json.NewDecoder(bytes.NewReader(document[from:to]))
		if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
			return 0, 0, nil, errors.New("is not a JSON object")
		}
		for found := false; !found; {
			if !decoder.More() {
				return from, to, path, nil
			}
			var value json.RawMessage
			name, err := decoder.Token()
			if err == nil {
				err = decoder.Decode(&value)
			}
			if err != nil {
				return 0, 0, nil, fmt.Errorf("is not JSON: %w", err)
			}
			if found = name == path[0]; found {
				to = from + int(decoder.InputOffset())
				from = to - len(value)
			}
		}
	}
	return from, to, nil, nil
}

// set puts a JSON value at the place, and leaves every other byte of the document as it is.
func (p Place) set(document []byte, value string) ([]byte, error) {
	from, to, missing, err := locate(document, p.path())
	if err != nil {
		return nil, err
	} else if len(missing) == 0 {
		return slices.Concat(document[:from], []byte(value), document[to:]), nil
	}
	for i, name := range slices.Backward(missing) {
		quoted, _ := json.Marshal(name) // A string always encodes.
		if value = string(quoted) + ":" + value; i > 0 {
			value = "{" + value + "}"
		}
	}
	inside := from + bytes.IndexByte(document[from:], '{') + 1
	if !bytes.HasPrefix(bytes.TrimSpace(document[inside:]), []byte("}")) {
		value += ","
	}
	return slices.Concat(document[:inside], []byte(value), document[inside:]), nil
}
