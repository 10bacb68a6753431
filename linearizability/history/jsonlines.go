package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 4 << 20

// scanLines reads a whole history in the JSON Lines form. Its errors name the line.
func scanLines(in io.Reader, header func(*jsonHeader) error, event func(Kind, *jsonEvent) error) error {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	number, begun, ended := 0, false, false
	for lines.Scan() {
		number++
		var err error
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case len(line) == 0:
		case ended:
			err = errors.New("there is more after the end line")
		case !begun:
			begun, err = true, scanHeader(line, header)
		default:
			ended, err = scanEvent(line, event)
		}
		if err != nil {
			return malformedf("line %d: %w", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return malformedf("line %d: it is longer than %d bytes", number+1, maxLineBytes)
	case err != nil:
		return fmt.Errorf("reading line %d of the history: %w", number+1, err)
	case !begun:
		return malformedf("line 1: the history is empty")
	case !ended:
		return malformedf(`line %d: the history is truncated: its last line must be {"type": "end"}`, number)
	}
	return nil
}

func scanHeader(line []byte, use func(*jsonHeader) error) error {
	const expected = `a history starts with a line such as {"brokerlab_history": 1}`
	// A later version may have fields that this one does not know.
	var first struct {
		Version number `json:"brokerlab_history"`
	}
	switch err := json.Unmarshal(line, &first); {
	case bytes.ContainsRune(line, '\r'):
		return errors.New("its lines end in CR alone; they must end in LF or CRLF")
	case line[0] == '[':
		return errors.New("it is a JSON array; write one object a line, with no brackets or commas between")
	case err != nil:
		return fmt.Errorf("it is not JSON (%w); %s", err, expected)
	case first.Version == "":
		return errors.New("not a brokerlab history; " + expected)
	case strings.TrimSuffix(strings.Trim(string(first.Version), `"`), ".0") != jsonVersion:
		return fmt.Errorf("the history has version %.40s, and this brokerlab reads version %s", first.Version, jsonVersion)
	}
	var h jsonHeader
	if err := decodeLine(line, &h); err != nil {
		return err
	}
	h.Delivery = Delivery(strings.ToLower(string(h.Delivery)))
	return use(&h)
}

func scanEvent(line []byte, use func(Kind, *jsonEvent) error) (end bool, err error) {
	var j jsonEvent
	if err := decodeLine(line, &j); err != nil {
		return false, err
	}
	j.Type, j.Outcome = strings.ToLower(j.Type), strings.ToLower(j.Outcome)
	if j.Type == endType {
		return true, nil
	}
	var kind Kind
	if err := parseName(kindNames, "type", j.Type, &kind); err != nil {
		return false, err
	}
	if field := j.missing(kind); field != "" {
		return false, fmt.Errorf("an event of type %q needs %q", j.Type, field)
	}
	if err := j.checkOutcome(kind); err != nil {
		return false, err
	}
	return false, use(kind, &j)
}

// decodeLine refuses unknown fields, since a misspelt one would silently weaken the check.
func decodeLine[T any](line []byte, into *T) error {
	if !utf8.Valid(line) {
		return errors.New("it is not valid UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(line))
	d.DisallowUnknownFields()
	err := d.Decode(into)
	wrong, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case notJSON:
		return fmt.Errorf("it is not JSON (%w)", err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short; each line must be one whole JSON object")
	case wrongType && wrong.Field != "":
		return fmt.Errorf("%q must be %s, not %s", wrong.Field, jsonTypeOf(wrong.Type), wrong.Value)
	case wrongType || (err == nil && d.InputOffset() != int64(len(line))):
		return errors.New("each line must be one JSON object, and nothing else")
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func jsonTypeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int32, reflect.Int64:
		return fmt.Sprintf("a whole number of %d bits", t.Bits())
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	default:
		return "a string"
	}
}
