// Package recorder builds a history from a test's own sends and receives, and has it checked.
//
//	r := recorder.New(history.AtLeastOnce)
//	done := r.Send("web", recorder.Message{ID: "order-1", Key: "alice"})
//	done(producer.Send(...)) // nil, or the error
//	r.Processed("worker", "order-1")
//	r.Verify(t) // once the workers have caught up
//
// It suits up to some millions of events, which it keeps in memory.
package recorder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ErrRejected is for a send of which no attempt can have been applied. Any other error leaves its outcome unknown.
var ErrRejected = errors.New("the message was refused")

// Message names one message. Only ID, which must be unique in the test, is required.
type Message struct {
	ID string
	// Key has order checked among the messages that share it and come from one producer.
	Key string
}

// Recorder may be used from any goroutine.
type Recorder struct {
	delivery history.Delivery
	start    time.Time

	mu    sync.Mutex
	lines []line
	// lanes has a partition for each key, since the checker expects order within a partition.
	lanes map[string]int
}

// line is one of the history's JSON Lines.
type line struct {
	Type      string  `json:"type"`
	Time      float64 `json:"time"`
	Process   string  `json:"process,omitempty"`
	Message   string  `json:"msg,omitempty"`
	Key       string  `json:"key,omitempty"`
	Partition int     `json:"partition,omitempty"`
	Outcome   string  `json:"outcome,omitempty"`
}

// New begins a history that is judged by this delivery mode.
func New(delivery history.Delivery) *Recorder {
	return &Recorder{delivery: delivery, start: time.Now(), lanes: map[string]int{}}
}

func (r *Recorder) record(l line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.Type == "send" {
		l.Partition = r.laneOf(l.Key)
	}
	l.Time = time.Since(r.start).Seconds()
	r.lines = append(r.lines, l)
}

// laneOf needs mu. A message without a key is in no order with any other.
func (r *Recorder) laneOf(key string) int {
	if _, known := r.lanes[key]; !known || key == "" {
		r.lanes[key] = len(r.lines)
	}
	return r.lanes[key]
}

// Send comes just before a message is handed to the client, and done when the
// client knows the outcome. A message whose done is never called may or may not arrive.
func (r *Recorder) Send(producer string, m Message) (done func(error)) {
	r.record(line{Type: "send", Process: "producer " + producer, Message: m.ID, Key: m.Key})
	return func(err error) {
		outcome := history.OK
		if errors.Is(err, ErrRejected) {
			outcome = history.Rejected
		} else if err != nil {
			outcome = history.Unknown
		}
		r.record(line{Type: "complete", Message: m.ID, Outcome: outcome.String()})
	}
}

// Received says that a consumer was given a message. It is optional: with it, a
// finding tells a message that never came from one that came and was dropped.
func (r *Recorder) Received(consumer, id string) {
	r.record(line{Type: "read", Process: "consumer " + consumer, Message: id})
}

// Processed says that a message has had its effect, such as a row in a table.
// Leave out a repeat that the code under test dropped.
func (r *Recorder) Processed(consumer, id string) {
	r.record(line{Type: "processed", Process: "consumer " + consumer, Message: id})
}

// Crashed says that a consumer died or lost its place, which findings then show beside the messages.
func (r *Recorder) Crashed(consumer string) {
	r.record(line{Type: "crashed", Process: "consumer " + consumer})
}

// WriteTo writes the history as JSON Lines, for "brokerlab check", as if the consumers had now caught up.
func (r *Recorder) WriteTo(w io.Writer) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	err := encoder.Encode(r.header())
	for _, l := range append(r.lines[:len(r.lines):len(r.lines)], line{Type: "caught-up", Time: time.Since(r.start).Seconds()}) {
		err = errors.Join(err, encoder.Encode(l))
	}
	if err != nil {
		return 0, err
	}
	text.WriteString(`{"type": "end"}` + "\n")
	return text.WriteTo(w)
}

type header struct {
	Version  int              `json:"brokerlab_history"`
	Delivery history.Delivery `json:"delivery"`
	Promise  history.Promise  `json:"promise,omitzero"`
}

// header lets a message be received again where its processing is what counts.
func (r *Recorder) header() header {
	h := header{Version: 1, Delivery: r.delivery}
	h.Promise.NoDuplicates.Waived = r.delivery == history.ExactlyOnce && slices.ContainsFunc(r.lines, func(l line) bool { return l.Type == "processed" })
	return h
}

// Check judges what was recorded. Call it once the consumers have had time to finish:
// an acknowledged message that is missing then counts as lost.
func (r *Recorder) Check(ctx context.Context) (*linearizability.Report, error) {
	var text bytes.Buffer
	if _, err := r.WriteTo(&text); err != nil {
		return nil, err
	}
	h, err := history.Parse(text.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the recorded events are no history: %w", err)
	}
	return linearizability.Check(ctx, h, linearizability.Options{})
}

// Verify is Check, and fails the test with the findings unless the verdict is a pass.
func (r *Recorder) Verify(t testing.TB) {
	t.Helper()
	report, err := r.Check(t.Context())
	if err != nil {
		t.Errorf("recorder: %v", err)
		return
	} else if report.Verdict == linearizability.Pass {
		return
	}
	lines := report.Reasons
	for _, f := range report.Findings {
		for i := 0; f.Excuse == "" && i < len(f.Examples); i++ {
			lines = append(append(lines, f.Examples[i].Text), f.Examples[i].Evidence...)
		}
	}
	t.Errorf("recorder: the verdict on %s delivery is %s:\n%s", r.delivery, report.Verdict, strings.Join(lines, "\n"))
}
