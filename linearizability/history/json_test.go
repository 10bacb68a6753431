package history

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func everyKind(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/every-kind.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// contents is all that a history holds.
type contents struct {
	header Header
	names  Names
	events map[uint32][]Event
}

func parse(t *testing.T, data []byte) (*Reader, contents) {
	t.Helper()
	r, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	c := contents{r.Header, r.Names, map[uint32][]Event{}}
	err = r.Scan(func(process uint32, events []Event) error {
		c.events[process] = append(c.events[process], events...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r, c
}

func TestEveryKindSurvivesBothConversions(t *testing.T) {
	r, want := parse(t, everyKind(t))
	seen := map[Kind]bool{}
	for _, events := range want.events {
		for _, e := range events {
			seen[e.Kind] = true
		}
	}
	if len(seen) != int(kinds)-1 {
		t.Fatalf("the sample has only these kinds: %v", seen)
	}
	var compact, lines bytes.Buffer
	if err := r.WriteCompact(&compact); err != nil {
		t.Fatal(err)
	}
	r, _ = parse(t, compact.Bytes())
	if err := r.WriteJSON(&lines); err != nil {
		t.Fatal(err)
	}
	// The lines that named no process have been given one.
	want.names.set(processNames, 1, "process 1")
	if _, got := parse(t, lines.Bytes()); !reflect.DeepEqual(got, want) {
		t.Errorf("the history came back changed from:\n%s", &lines)
	}
}

func TestWhatALineLeavesOutIsFilledIn(t *testing.T) {
	_, c := parse(t, everyKind(t))
	want := Event{Kind: Complete, Outcome: OK, Began: time.Second, At: 1250 * time.Millisecond, Key: 1, Pos: Position{Partition: 2, Offset: 1040}}
	if got := c.events[1][0]; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	views := []ViewSpec{
		{Name: "billing", Sharing: Group, Topics: []int32{0}, Processes: true},
		{Name: "mailers", Sharing: Queue, Topics: []int32{1}, Processes: true},
	}
	if !reflect.DeepEqual(c.header.Views, views) || !c.header.NoReadBack {
		t.Errorf("the header is %+v", c.header)
	}
	if last := c.events[1][len(c.events[1])-1]; last.At.Microseconds() != 1767225600_000001 {
		t.Errorf("a Unix time became %d µs", last.At.Microseconds())
	}
}

func TestOtherSystemsTextFilesReadTheSame(t *testing.T) {
	data := everyKind(t)
	_, want := parse(t, data)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string][]byte{
		"UTF-16":               wide,
		"a byte order mark":    append([]byte("\ufeff"), data...),
		"CRLF and blank lines": bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n\r\n")),
	} {
		if _, got := parse(t, variant); !reflect.DeepEqual(got, want) {
			t.Errorf("with %s the history is another", name)
		}
	}
}

func TestEveryTruncatedTextIsRefusedAtALine(t *testing.T) {
	data, where := bytes.TrimSpace(everyKind(t)), regexp.MustCompile(`^line \d+: `)
	for n := range data {
		if n%13 != 0 && data[n] != '\n' && n < len(data)-20 {
			continue
		}
		if _, err := Parse(data[:n]); !errors.Is(err, ErrMalformed) || !where.MatchString(err.Error()) {
			t.Fatalf("the first %d bytes gave %v", n, err)
		}
	}
}

func TestAMalformedLineIsNamed(t *testing.T) {
	const start = `{"brokerlab_history": 1}` + "\n" + `{"type": "send", "time": 5, "process": "p", "msg": "a", "topic": "x"}` + "\n\n"
	for line, want := range map[string]string{
		`{"type": "sned"}`:                                                              `unknown type "sned"`,
		`{"type": "read", "time": 6, "msg": "a"}`:                                       `needs "process"`,
		`{"type": "caught-up"}`:                                                         `needs "time"`,
		`{"type": "offset-fetch", "time": 6}`:                                           `needs "began"`,
		`{"type": "complete", "time": 6, "msg": "a", "ofset": 1}`:                       `unknown field "ofset"`,
		`{"type": "complete", "time": 6, "msg": "a", "offset": 1.5}`:                    `"offset" must be a whole number`,
		`{"type": "complete", "time": 6, "msg": "a", "offset": -7}`:                     `its offset is -7`,
		`{"type": "complete", "time": 6, "msg": "a", "outcome": "fine"}`:                `unknown outcome "fine"`,
		`{"type": "txn-commit", "time": 6, "txn": "t", "outcome": "failed"}`:            `has no "outcome"`,
		`{"type": "read", "time": 6, "process": "c", "msg": "a", "outcome": "unknown"}`: `"ok" or "damaged"`,
		`{"type": "complete", "time": 6, "msg": "a", "outcome": "damaged"}`:             `only a read`,
		`{"type": "complete", "time": 6, "msg": "a", "txn": "t"}`:                       `belongs on the send`,
		`{'type': 'caught-up', 'time': 6}`:                                              `it is not JSON`,
		`{"type": "complete", "time": 4, "msg": "a"}`:                                   `before it began`,
		`{"type": "complete", "time": 6, "msg": "b"}`:                                   `never sent`,
		`{"type": "send", "time": 6, "process": "p", "msg": "a"}`:                       `sent twice`,
		`{"type": "send", "time": 6, "process": "p", "msg": ["b"]}`:                     `a string or a number`,
		`{"type": "caught-up", "time": 1767225600000}`:                                  `times are in seconds`,
		`{"type": "caught-up", "time": "2026-01-01T00:00:00Z"}`:                         `"time" must be a number`,
		`{"type": "fault", "time": 6, "cause": "flood"}`:                                `unknown cause "flood"`,
		`{"type": "caught-up", "time": 6} {"type": "end"}`:                              `one JSON object`,
		"{\"type\": \"fault\", \"time\": 6, \"text\": \"\xe9\"}":                        `not valid UTF-8`,
		strings.Repeat(" ", maxLineBytes):                                               `longer than`,
	} {
		_, err := Parse([]byte(start + line + "\n" + `{"type": "end"}`))
		if !errors.Is(err, ErrMalformed) || !strings.HasPrefix(err.Error(), "line 4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %v, want line 4 and %q", line, err, want)
		}
	}
}

func TestAWrongHeaderOrEndIsRefused(t *testing.T) {
	const end = "\n" + `{"type": "end"}`
	for text, want := range map[string]string{
		`[{"brokerlab_history": 1},` + end:                       "line 1: it is a JSON array",
		"# orders" + end:                                         "line 1: it is not JSON",
		`{"brokerlab_history": 1}` + "\r" + end[1:]:              "line 1: its lines end in CR alone",
		`{"type": "send"}` + end:                                 "line 1: not a brokerlab history",
		`{"brokerlab_history": 2, "new": true}` + end:            "line 1: the history has version 2",
		`{"brokerlab_history": 1, "delivery": "reliably"}` + end: `line 1: unknown delivery "reliably"`,
		`{"brokerlab_history": 1}` + end + end:                   "line 3: there is more after the end",
		`{"brokerlab_history": 1, "subscriptions": [{"name": "a"}, {"name": "b"}]}` + "\n" + `{"type": "caught-up", "time": 1}` + end: `line 2: it needs "subscription"`,
	} {
		if _, err := Parse([]byte(text)); !errors.Is(err, ErrMalformed) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestLetterCaseAndQuotesAroundNumbersChangeNothing(t *testing.T) {
	const clean = `{"brokerlab_history": 1, "delivery": "at-most-once"}
{"type": "send", "time": 1, "process": "p", "msg": "A"}
{"type": "complete", "time": 2, "msg": "A", "partition": 3, "offset": 9007199254740993, "outcome": "ok"}
{"type": "fault", "time": 3, "cause": "power cut", "nodes": 2}
{"type": "end"}`
	untidy := regexp.MustCompile(`: (\d+)`).ReplaceAllString(clean, `: "$1"`)
	untidy = strings.NewReplacer("send", "SEND", "ok", "OK", "power", "Power", "offset", "Offset", "at-most", "At-Most", `"end"`, `"End"`).Replace(strings.Replace(untidy, "brokerlab", "Brokerlab", 1))
	var texts [2]strings.Builder
	for i, text := range []string{clean, untidy} {
		h, err := Parse([]byte(text))
		if err == nil {
			err = h.WriteJSON(&texts[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if texts[0].String() != texts[1].String() {
		t.Errorf("%s\nis not\n%s", &texts[1], &texts[0])
	}
}
