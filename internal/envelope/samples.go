package envelope

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	idMark, keyMark = "{{id}}", "{{key}}"
	defaultSample   = `{"key":"` + keyMark + `"}`
	// longestKey is more than a generated key takes.
	longestKey = 16
)

// Inputs makes messages from samples, which it takes in turn.
type Inputs struct {
	Place   Place
	samples [][]byte
	// Span is of the values, with room for the keys in them.
	Span shape.Span
}

// ReadInputs takes the lines of a file or, if it is JSON throughout, its values
// or those of its one array. Without a path it makes up a small JSON object.
func ReadInputs(path string, place Place) (in *Inputs, warnings []string, err error) {
	samples := []yamlfile.Line{{Text: defaultSample}}
	if path != "" {
		if samples, warnings, err = yamlfile.ReadLines(path); err != nil {
			return nil, nil, err
		}
		samples = asJSON(samples)
	} else if place.Part == Value {
		samples[0].Text = idMark
	}
	in = &Inputs{Place: place}
	total := 0
	for _, line := range samples {
		if strings.TrimSpace(line.Text) == "" {
			continue
		}
		sample, err := place.mark([]byte(line.Text))
		if err != nil {
			return nil, nil, line.Errorf("the sample %w; the id goes in %s", err, place)
		}
		size := len(fill(nil, sample, strings.Repeat(" ", IDBytes), make([]byte, longestKey)))
		in.samples, total, in.Span.Most = append(in.samples, sample), total+size, max(in.Span.Most, size)
	}
	if len(in.samples) == 0 {
		return nil, nil, fmt.Errorf("%s: holds no sample", path)
	}
	in.Span.Mean = total / len(in.samples)
	return in, warnings, nil
}

// asJSON returns the lines as they are unless they are JSON objects, or one array of them.
func asJSON(lines []yamlfile.Line) (samples []yamlfile.Line) {
	var text []byte
	for _, line := range lines {
		text = append(append(text, line.Text...), '\n')
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	inArray := bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && json.Valid(text)
	if inArray {
		_, _ = decoder.Token() // It is the bracket.
	}
	for counted, line := 0, 0; !inArray || decoder.More(); {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil || value[0] != '{' {
			return lines
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		samples = append(samples, yamlfile.Line{Position: lines[line].Position, Text: string(value)})
	}
	return samples
}

func (p Place) mark(sample []byte) ([]byte, error) {
	switch {
	case p.Part == JSON && !json.Valid(sample):
		return nil, errors.New("is not JSON")
	case p.Part == JSON:
		// A field that has the mark already, as in "order-{{id}}", stays.
		if bytes.Contains(p.In(&client.Delivery{Value: sample}), []byte(idMark)) {
			return sample, nil
		}
		return p.set(sample, `"`+idMark+`"`)
	case p.Part == Value && !bytes.Contains(sample, []byte(idMark)):
		return nil, errors.New("has no " + idMark)
	}
	return sample, nil
}

// Make returns the nth input, with its value in buffer.
func (in *Inputs) Make(buffer []byte, n uint64, id string, key []byte) client.Message {
	m := client.Message{Key: key, Value: fill(buffer[:0], in.samples[n%uint64(len(in.samples))], id, key)}
	switch in.Place.Part {
	case Key:
		m.Key = []byte(id)
	case Header:
		m.Headers = []client.Header{{Key: in.Place.Name, Value: []byte(id)}}
	default:
	}
	return m
}

func fill(value, sample []byte, id string, key []byte) []byte {
	for len(sample) > 0 {
		switch at := bytes.Index(sample, []byte("{{")); {
		case at < 0:
			return append(value, sample...)
		case bytes.HasPrefix(sample[at:], []byte(idMark)):
			value, sample = append(append(value, sample[:at]...), id...), sample[at+len(idMark):]
		case bytes.HasPrefix(sample[at:], []byte(keyMark)):
			value, sample = append(append(value, sample[:at]...), key...), sample[at+len(keyMark):]
		default:
			value, sample = append(value, sample[:at+1]...), sample[at+1:]
		}
	}
	return value
}
