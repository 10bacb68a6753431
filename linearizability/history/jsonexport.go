package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

type exporter struct {
	header jsonHeader
	names  *Names
}

// WriteJSON writes the history in the JSON Lines form. That form tells
// processes, topics and subscriptions apart by name, so any that has none of
// its own is given one.
func (r *Reader) WriteJSON(out io.Writer) error {
	x := exporter{header: r.jsonHeader(), names: &r.Names}
	buffered := bufio.NewWriter(out)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(x.header); err != nil {
		return err
	}
	err := r.Scan(func(process uint32, events []Event) error {
		for i := range events {
			if err := lines.Encode(x.line(process, &events[i])); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := lines.Encode(jsonEvent{Type: endType}); err != nil {
		return err
	}
	return buffered.Flush()
}

func (r *Reader) jsonHeader() jsonHeader {
	h := jsonHeader{Version: jsonVersion, Promise: r.Header.Promise, ReadBack: !r.Header.NoReadBack, Numbered: true}
	for _, space := range []nameSpace{messageNames, txnNames, keyNames, tagNames} {
		h.Numbered = h.Numbered && len(r.Names.spaces[space]) == 0
	}
	h.Topics = distinct(len(r.Header.Topics), func(i int) string { return cmp.Or(r.Header.Topics[i], fmt.Sprintf("topic %d", i)) })
	processes := 0
	for _, b := range r.blocks {
		processes = max(processes, int(b.process)+1)
	}
	h.Processes = distinct(min(processes, maxProcesses), func(i int) string { return r.Names.Process(uint32(i)) })
	views := distinct(r.Header.Subscriptions+1, func(i int) string {
		if View(i) == ReadBack {
			return readBackName
		}
		return cmp.Or(r.Header.Spec(View(i)).Name, strconv.Itoa(i))
	})
	for i, view := range views[1:] {
		spec := r.Header.Spec(View(i + 1))
		sub := jsonSubscription{Name: view, Sharing: &spec.Sharing, Uncommitted: spec.Uncommitted, Processes: spec.Processes, MarksRepeats: spec.MarksRepeats}
		for _, topic := range spec.Topics {
			sub.Topics = append(sub.Topics, string(nth(h.Topics, "topic", int(topic))))
		}
		h.Subscriptions = append(h.Subscriptions, sub)
	}
	return h
}

func distinct(n int, nameOf func(int) string) []string {
	var taken roster
	for i := range n {
		for candidate := nameOf(i); taken.number(candidate) != i; {
			candidate += fmt.Sprintf(" (%d)", i)
		}
	}
	return taken.names
}

func nth(names []string, what string, i int) name {
	if i < 0 || i >= len(names) {
		return name(fmt.Sprintf("%s %d", what, i))
	}
	return name(names[i])
}

func (x *exporter) line(process uint32, e *Event) *jsonEvent {
	fields := fieldsOf(e.Kind)
	j := &jsonEvent{Type: e.Kind.String(), Time: formatSeconds(e.At), Process: nth(x.header.Processes, "process", int(process))}
	// Where a missing start is filled in with another time, zero must be written out.
	if fields.has(fieldBegan) && (e.Began != 0 || e.Kind == Complete || e.Kind == Fault || shapes[e.Kind].needs.has(fieldBegan)) {
		j.Began = formatSeconds(e.Began)
	}
	if fields.has(fieldView) {
		j.Subscription = x.subscription(e.View)
	}
	if fields.has(fieldPlace) && (e.Kind != Seek || e.Pos.Partition != AllPartitions) {
		x.position(j, e)
	}
	if fields.has(fieldOutcome) && e.Outcome != OK {
		j.Outcome = outcomeAsChecked(e).String()
	}
	if fields.has(fieldText) {
		j.Text = x.names.Note(e.Tag)
	}
	if e.Kind == Invariant {
		j.Text = cmp.Or(j.Text, "An invariant without a description.")
	}
	if e.Kind == Fault && e.Cause != 0 {
		j.Nodes = whole32(e.Generation)
		j.Cause = e.Cause.String()
	}
	x.identities(j, e)
	return j
}

// outcomeAsChecked gives an outcome that was left unset the meaning that it has in a check.
func outcomeAsChecked(e *Event) Outcome {
	if e.Kind == Read {
		return Damaged
	}
	return cmp.Or(e.Outcome, Unknown)
}

func (x *exporter) subscription(v View) name {
	switch {
	case v == ReadBack:
		return readBackName
	case int(v) > len(x.header.Subscriptions):
		return name(v.String())
	default:
		return name(x.header.Subscriptions[v-1].Name)
	}
}

func (x *exporter) position(j *jsonEvent, e *Event) {
	if len(x.header.Topics) > 0 || e.Pos.Topic != 0 {
		j.Topic = nth(x.header.Topics, "topic", int(e.Pos.Topic))
	}
	if e.Kind != Send || e.Pos.Partition != 0 {
		j.Partition = (*whole32)(&e.Pos.Partition)
	}
	if fieldsOf(e.Kind).has(fieldOffset) && (e.Pos.Offset != NoOffset || shapes[e.Kind].needs.has(fieldOffset)) {
		j.Offset = (*whole64)(&e.Pos.Offset)
	}
}

func (x *exporter) identities(j *jsonEvent, e *Event) {
	fields := fieldsOf(e.Kind)
	if fields.has(fieldMsg) && (e.Kind != Read || e.Outcome == OK) {
		j.Msg = name(x.names.Message(e.Msg))
	}
	if fields.has(fieldOutput) {
		j.Output = name(x.names.Message(e.Output))
	}
	if fields.has(fieldKey) && e.Key != 0 {
		j.Key = name(cmp.Or(x.names.spaces[keyNames][uint64(e.Key)], strconv.FormatUint(uint64(e.Key), 10)))
	}
	if fields.has(fieldTxn) && e.Txn != 0 {
		j.Txn = name(x.names.Txn(e.Txn))
	}
	if fields.has(fieldTag) && e.Tag != 0 {
		j.Tag = name(x.names.Tag(e.Tag))
	}
	switch {
	case fields.has(fieldGeneration):
		j.Generation = whole32(e.Generation)
	case fields.has(fieldEpoch):
		if j.Epoch = whole32(e.Generation); e.Tag != 0 || e.Kind == TxnInit {
			j.Producer = name(x.names.Tag(e.Tag))
		}
	case e.Kind == Read:
		j.Redeliveries = whole32(e.Generation)
	}
}
