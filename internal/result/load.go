package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"
	"unicode/utf8"
)

// Load reads result.json from the run folder dir. It ignores fields that it
// does not know, so that adding one needs no new format version.
func Load(dir string) (*Run, error) {
	var r Run
	if err := load(dir, &r, &r.Verdict); err != nil {
		return nil, err
	}
	return &r, nil
}

// LoadConformance is Load for the folder of a conformance run.
func LoadConformance(dir string) (*Conformance, error) {
	var c Conformance
	if err := load(dir, &c, &c.Verdict); err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("%s: malformed: %w", filepath.Join(dir, fileName), err)
	}
	return &c, nil
}

// IsConformance reports whether dir holds the result of a conformance run.
func IsConformance(dir string) bool {
	var header struct {
		Verdict Verdict `json:"verdict"`
		Suite   string  `json:"suite"`
	}
	// Whichever loader comes next reports the error.
	_ = load(dir, &header, &header.Verdict)
	return header.Suite != ""
}

func load[T any](dir string, into *T, verdict *Verdict) error {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no run at %s: the folder does not exist", dir)
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("no run at %s: that is a file; name the folder that holds %s", dir, fileName)
	}
	path := filepath.Join(dir, fileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no run at %s: the folder has no %s", dir, fileName)
	} else if err != nil {
		return err
	}

	// The version comes first, since a newer format may not fit Run at all.
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return explain(path, data, err)
	}
	if header.Version < 1 {
		return fmt.Errorf("%s: has no valid format version, so it is not a brokerlab result", path)
	}
	if header.Version > FormatVersion {
		return fmt.Errorf("%s: format version %d is newer than this brokerlab reads (%d); upgrade brokerlab",
			path, header.Version, FormatVersion)
	}

	if err := json.Unmarshal(data, into); err != nil {
		return explain(path, data, err)
	}
	if *verdict != Pass && *verdict != Fail && *verdict != Inconclusive {
		return fmt.Errorf("%s: unknown verdict %q; want pass, fail or inconclusive", path, *verdict)
	}
	return nil
}

// explain restates a decoding error in terms of the file rather than of Go.
func explain(path string, data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if endsEarly(data) {
			return fmt.Errorf("%s:%s: truncated: the file ends before the result does", path, place(data, syntax.Offset))
		}
		return fmt.Errorf("%s:%s: malformed JSON: %w", path, place(data, syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mismatch.Field
		if field == "" {
			field = "the result"
		}
		return fmt.Errorf("%s:%s: malformed: %s must be %s, found %s",
			path, place(data, mismatch.Offset), field, jsonName(mismatch.Type), mismatch.Value)
	}
	if parse, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%s: malformed: started must be an RFC 3339 time, found %q", path, parse.Value)
	}
	return fmt.Errorf("%s: malformed: %w", path, err)
}

// endsEarly reports whether data is valid JSON as far as it goes.
func endsEarly(data []byte) bool {
	err := json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage))
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// place gives the line and column of the last byte that the decoder read.
func place(data []byte, read int64) string {
	before := data[:min(max(read-1, 0), int64(len(data)))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("%d:%d", line, column)
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
