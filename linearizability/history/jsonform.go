package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The JSON Lines form is a header, a line for each event, and an end line,
// without which it is truncated. docs/history.md is its specification.
const (
	jsonVersion  = "1"
	endType      = "end"
	readBackName = "read-back"
)

type jsonHeader struct {
	Version  number   `json:"brokerlab_history"`
	Delivery Delivery `json:"delivery,omitempty"`
	Promise  Promise  `json:"promise,omitzero"`
	// Numbered means that ids are brokerlab's own numbers, and not names.
	Numbered      bool               `json:"numbered,omitempty"`
	ReadBack      bool               `json:"read_back,omitempty"`
	Topics        []string           `json:"topics,omitempty"`
	Subscriptions []jsonSubscription `json:"subscriptions,omitempty"`
	Processes     []string           `json:"processes,omitempty"`
	Comment       string             `json:"comment,omitempty"`
}

type jsonSubscription struct {
	Name         string   `json:"name"`
	Sharing      *Sharing `json:"sharing,omitempty"`
	Topics       []string `json:"topics,omitempty"`
	Uncommitted  bool     `json:"uncommitted,omitempty"`
	Processes    bool     `json:"processes,omitempty"`
	MarksRepeats bool     `json:"marks_repeats,omitempty"`
}

type jsonEvent struct {
	Type         string   `json:"type"`
	Time         number   `json:"time,omitempty"`
	Began        number   `json:"began,omitempty"`
	Process      name     `json:"process,omitempty"`
	Subscription name     `json:"subscription,omitempty"`
	Msg          name     `json:"msg,omitempty"`
	Output       name     `json:"output,omitempty"`
	Topic        name     `json:"topic,omitempty"`
	Partition    *whole32 `json:"partition,omitempty"`
	Offset       *whole64 `json:"offset,omitempty"`
	Key          name     `json:"key,omitempty"`
	Txn          name     `json:"txn,omitempty"`
	Tag          name     `json:"tag,omitempty"`
	Producer     name     `json:"producer,omitempty"`
	Generation   whole32  `json:"generation,omitempty"`
	Epoch        whole32  `json:"epoch,omitempty"`
	Redeliveries whole32  `json:"redeliveries,omitempty"`
	Outcome      string   `json:"outcome,omitempty"`
	Cause        string   `json:"cause,omitempty"`
	Nodes        whole32  `json:"nodes,omitempty"`
	Text         string   `json:"text,omitempty"`
	Comment      string   `json:"comment,omitempty"`
}

// name is a JSON string, or a number taken as it is written.
type name string

func (n *name) UnmarshalJSON(text []byte) error {
	switch first := text[0]; {
	case first == '"' || first == 'n':
		return json.Unmarshal(text, (*string)(n))
	case first == '-' || (first >= '0' && first <= '9'):
		*n = name(text)
		return nil
	default:
		return errors.New("a name must be a string or a number")
	}
}

// number is a JSON value as it is written, so that an error can name its field.
type number string

func (n *number) UnmarshalJSON(text []byte) error {
	if string(text) != "null" {
		*n = number(text)
	}
	return nil
}

func (n number) MarshalJSON() ([]byte, error) { return []byte(n), nil }

// These may be in quotes, as JavaScript's clients give an offset.
type (
	whole32 int32
	whole64 int64
)

func (w *whole32) UnmarshalJSON(text []byte) error { return unmarshalWhole(text, (*int32)(w)) }
func (w *whole64) UnmarshalJSON(text []byte) error { return unmarshalWhole(text, (*int64)(w)) }

func unmarshalWhole[T int32 | int64](text []byte, into *T) error {
	if json.Unmarshal(bytes.Trim(text, `"`), into) == nil {
		return nil
	}
	return json.Unmarshal(text, into) // for its error
}

// fieldSet is some of an event's fields.
type fieldSet uint16

const (
	fieldBegan fieldSet = 1 << iota
	fieldProcess
	fieldView
	fieldMsg
	fieldOutput
	// fieldPlace is a topic and a partition.
	fieldPlace
	fieldOffset
	fieldKey
	fieldTxn
	fieldTag
	fieldGeneration
	// fieldEpoch is a producer and its epoch.
	fieldEpoch
	fieldOutcome
	fieldText
)

func (s fieldSet) has(f fieldSet) bool { return s&f != 0 }

// shapes says which fields a line of each kind needs, and which more it may have.
var shapes = [kinds]struct{ needs, may fieldSet }{
	Send:         {fieldProcess | fieldMsg, fieldPlace | fieldKey | fieldTxn},
	Complete:     {fieldMsg, fieldBegan | fieldPlace | fieldOffset | fieldKey | fieldOutcome},
	Read:         {fieldProcess | fieldMsg, fieldBegan | fieldView | fieldPlace | fieldOffset | fieldKey | fieldTxn | fieldOutcome},
	CaughtUp:     {0, fieldView},
	Stalled:      {0, fieldView},
	Fault:        {0, fieldBegan | fieldText},
	Assigned:     {fieldProcess, fieldView | fieldPlace | fieldGeneration},
	Revoked:      {fieldProcess, fieldView | fieldPlace | fieldGeneration},
	Seek:         {fieldProcess, fieldView | fieldPlace | fieldOffset},
	Crashed:      {fieldProcess, fieldView},
	Processed:    {fieldMsg, fieldView | fieldKey | fieldTxn | fieldOutcome},
	Derived:      {fieldMsg | fieldOutput, fieldView},
	OffsetCommit: {fieldBegan | fieldOffset, fieldView | fieldPlace | fieldTxn | fieldTag | fieldGeneration | fieldOutcome},
	OffsetFetch:  {fieldBegan, fieldView | fieldPlace | fieldOffset | fieldTag},
	TxnInit:      {fieldEpoch, 0},
	TxnBegin:     {fieldTxn, 0},
	TxnCommit:    {fieldTxn, fieldEpoch},
	TxnAbort:     {fieldTxn, 0},
	TxnEnd:       {fieldTxn, fieldOutcome},
	StartOffset:  {fieldOffset, fieldPlace},
	EndOffset:    {fieldBegan | fieldOffset, fieldPlace},
	StableOffset: {fieldOffset, fieldBegan | fieldPlace},
	Ack:          {fieldMsg, fieldBegan | fieldView | fieldOutcome},
	Nack:         {fieldMsg, fieldBegan | fieldView | fieldOutcome},
	DeadLetter:   {fieldMsg, fieldBegan | fieldView | fieldOutcome},
	Invariant:    {fieldText, fieldOutcome},
}

func fieldsOf(k Kind) fieldSet { return shapes[k].needs | shapes[k].may }

// missing names a field that the line needs and lacks, if any.
func (j *jsonEvent) missing(k Kind) string {
	for _, f := range []struct {
		field  fieldSet
		name   string
		absent bool
	}{
		{fieldBegan, "began", j.Began == ""},
		{fieldProcess, "process", j.Process == ""},
		{fieldMsg, "msg", j.Msg == "" && (k != Read || j.Outcome != Damaged.String())},
		{fieldOutput, "output", j.Output == ""},
		{fieldOffset, "offset", j.Offset == nil},
		{fieldTxn, "txn", j.Txn == ""},
		{fieldEpoch, "producer", j.Producer == ""},
		{fieldText, "text", j.Text == ""},
	} {
		if f.absent && shapes[k].needs.has(f.field) {
			return f.name
		}
	}
	if j.Time == "" {
		return "time"
	}
	return ""
}

// checkOutcome refuses an outcome that would be ignored, or taken for another.
func (j *jsonEvent) checkOutcome(k Kind) error {
	damaged := j.Outcome == Damaged.String()
	switch {
	case j.Outcome == "" || j.Outcome == OK.String():
	case !fieldsOf(k).has(fieldOutcome):
		return fmt.Errorf(`an event of type %q has no "outcome"; a send's goes in its "complete", and a transaction's in its "txn-end"`, j.Type)
	case k == Read && !damaged:
		return fmt.Errorf(`the outcome of a read is "ok" or "damaged", not %q; leave out a poll that returned nothing`, j.Outcome)
	case k != Read && damaged:
		return errors.New(`only a read can be "damaged"`)
	}
	return nil
}

// maxSeconds is a little short of what a time.Duration holds: the year 2255, for a Unix time.
const maxSeconds = 9e9

func parseSeconds(field string, n number) (time.Duration, error) {
	s, err := strconv.ParseFloat(strings.Trim(string(n), `"`), 64)
	if err != nil || !(s >= 0 && s <= maxSeconds) {
		return 0, fmt.Errorf("%q must be a number from 0 to %.0f, not %.40s; times are in seconds", field, maxSeconds, n)
	}
	return time.Duration(math.Round(s*1e6)) * time.Microsecond, nil
}

func formatSeconds(d time.Duration) number {
	sign := ""
	if d < 0 {
		sign, d = "-", -d
	}
	return number(fmt.Sprintf("%s%d.%06d", sign, d/time.Second, (d % time.Second).Microseconds()))
}
