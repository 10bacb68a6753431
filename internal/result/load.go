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
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no run at %s: the folder does not exist", dir)
	} else if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("no run at %s: that is a file; name the folder that holds %s", dir, fileName)
	}
	path := filepath.Join(dir, fileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no run at %s: the folder has no %s", dir, fileName)
	} else if err != nil {
		return nil, err
	}

	// The version comes first, since a newer format may not fit Run at all.
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, explain(path, data, err)
	}
	if header.Version < 1 {
		return nil, fmt.Errorf("%s: has no valid format version, so it is not a brokerlab result", path)
	}
	if header.Version > FormatVersion {
		return nil, fmt.Errorf("%s: format version %d is newer than this brokerlab reads (%d); upgrade brokerlab",
			path, header.Version, FormatVersion)
	}

	var r Run
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, explain(path, data, err)
	}
	if r.Verdict != Pass && r.Verdict != Fail && r.Verdict != Inconclusive {
		return nil, fmt.Errorf("%s: unknown verdict %q; want pass, fail or inconclusive", path, r.Verdict)
	}
	return &r, nil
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
