package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// unsentProducer numbers the messages that are named but never sent.
const unsentProducer = 1<<(64-sequenceBits) - 1

// importer is the second pass over the lines, which records them.
type importer struct {
	survey
	writer       *Writer
	recorders    []*Process
	readIsEffect []bool
	rosters      [nameSpaces]roster
	// err is the first fault found in the current line.
	err error
}

// fromJSON converts a history from the JSON Lines form, in memory.
func fromJSON(in io.ReaderAt, size int64) (*Reader, error) {
	im := new(importer)
	if err := scanLines(io.NewSectionReader(in, 0, size), im.header, im.event); err != nil {
		return nil, err
	}
	var header Header
	header, im.readIsEffect = im.conclude()
	var compact bytes.Buffer
	var err error
	if im.writer, err = NewWriter(&compact, header); err != nil {
		return nil, malformed{err}
	}
	for _, process := range im.processes.names {
		im.recorders = append(im.recorders, im.writer.NewNamedProcess(process))
	}
	if err := scanLines(io.NewSectionReader(in, 0, size), func(*jsonHeader) error { return nil }, im.record); err != nil {
		return nil, err
	}
	if err := im.writer.Close(); err != nil {
		return nil, err
	}
	return NewReader(bytes.NewReader(compact.Bytes()), int64(compact.Len()))
}

func (im *importer) fail(err error) { im.err = cmp.Or(im.err, err) }

func (im *importer) record(kind Kind, j *jsonEvent) error {
	e, fields := Event{Kind: kind}, fieldsOf(kind)
	if fields.has(fieldOutcome) {
		im.fail(parseName(outcomeNames, "outcome", cmp.Or(j.Outcome, OK.String()), &e.Outcome))
	}
	im.times(&e, j)
	im.inherit(&e, j)
	if fields.has(fieldView) {
		e.View = im.view(j.Subscription)
	}
	if fields.has(fieldPlace) {
		im.position(&e, j)
	}
	im.identities(&e, j)
	if fields.has(fieldText) && j.Text != "" {
		e.Tag = im.number(noteNames, name(j.Text))
	}
	if kind == Fault {
		im.fail(e.Cause.UnmarshalText([]byte(cmp.Or(j.Cause, OtherFault.String()))))
		e.Generation = int32(j.Nodes)
	}
	if e.Began > e.At {
		im.fail(fmt.Errorf("it ends at %s, before it began at %s; all times must come from one clock", j.Time, formatSeconds(e.Began)))
	}
	process, known := im.processes.numbers[string(j.Process)]
	if !known {
		im.fail(errors.New("the file changed while it was read"))
	}
	if im.err != nil {
		return im.err
	}
	im.recorders[process].Record(&e)
	if kind == Read && e.Outcome == OK && im.readIsEffect[e.View] {
		im.recorders[process].Record(&Event{Kind: Processed, At: e.At, View: e.View, Msg: e.Msg, Txn: e.Txn, Outcome: OK})
	}
	return nil
}

func (im *importer) times(e *Event, j *jsonEvent) {
	var err error
	e.At, err = parseSeconds("time", j.Time)
	im.fail(err)
	if j.Began != "" && fieldsOf(e.Kind).has(fieldBegan) {
		e.Began, err = parseSeconds("began", j.Began)
		im.fail(err)
	} else if e.Kind == Fault {
		e.Began = e.At
	}
}

// inherit fills in what a line about a message may leave to its send.
func (im *importer) inherit(e *Event, j *jsonEvent) {
	send := im.sends[j.Msg]
	if e.Kind == Complete {
		switch {
		case send == nil:
			im.fail(fmt.Errorf("message %q is completed but never sent", j.Msg))
		case send.completed:
			im.fail(fmt.Errorf("the send of message %q ends twice", j.Msg))
		case j.Txn != "" && j.Txn != send.txn:
			im.fail(fmt.Errorf(`the send of message %q is not in transaction %q; "txn" belongs on the send`, j.Msg, j.Txn))
		default:
			if send.completed = e.Outcome != Unknown; j.Began == "" {
				e.Began = send.at
			}
		}
	}
	if send != nil && !im.declared.Numbered {
		j.Topic, j.Key = cmp.Or(j.Topic, send.topic), cmp.Or(j.Key, send.key)
		j.Partition = cmp.Or(j.Partition, send.partition)
	}
}

func (im *importer) view(subscription name) View {
	if subscription == readBackName {
		return ReadBack
	}
	if subscription == "" && len(im.subscriptions.names) > 1 {
		im.fail(errors.New(`it needs "subscription", since the history has several`))
	}
	return View(im.subscriptions.numbers[string(subscription)] + 1)
}

func (im *importer) position(e *Event, j *jsonEvent) {
	e.Pos = Position{Topic: int32(im.topics.numbers[string(j.Topic)]), Offset: NoOffset}
	if j.Partition != nil {
		e.Pos.Partition = int32(*j.Partition)
	}
	if j.Offset != nil && fieldsOf(e.Kind).has(fieldOffset) {
		e.Pos.Offset = int64(*j.Offset)
	}
	if e.Kind == Seek && j.Partition == nil && j.Offset == nil {
		e.Pos.Partition = AllPartitions
	} else if j.Topic == "" && len(im.topics.names) > 1 {
		im.fail(errors.New(`it needs "topic", since the history has several`))
	}
	if e.Pos.Offset < NoOffset {
		im.fail(fmt.Errorf("its offset is %d; leave it out if there is none", e.Pos.Offset))
	}
}

func (im *importer) identities(e *Event, j *jsonEvent) {
	fields := fieldsOf(e.Kind)
	if fields.has(fieldMsg) && j.Msg != "" {
		e.Msg = im.message(j.Msg)
	}
	if fields.has(fieldOutput) {
		e.Output = im.message(j.Output)
	}
	if fields.has(fieldKey) {
		e.Key = uint32(im.number(keyNames, j.Key))
	}
	if fields.has(fieldTxn) {
		e.Txn = TxnID(im.number(txnNames, j.Txn))
	}
	if fields.has(fieldTag) {
		e.Tag = im.number(tagNames, j.Tag)
	}
	switch {
	case fields.has(fieldGeneration):
		e.Generation = int32(j.Generation)
	case fields.has(fieldEpoch):
		e.Tag, e.Generation = im.number(tagNames, j.Producer), int32(j.Epoch)
	case e.Kind == Read:
		e.Generation = int32(j.Redeliveries)
	}
}

func (im *importer) message(n name) MessageID {
	if im.declared.Numbered {
		return im.pair("p", n)
	}
	var id MessageID
	if send := im.sends[n]; send != nil {
		id = send.id
	} else {
		id = NewMessageID(unsentProducer, uint64(im.rosters[messageNames].number(string(n))))
	}
	im.writer.names.set(messageNames, uint64(id), string(n))
	return id
}

// number gives a name its number, from 1. No name is zero.
func (im *importer) number(space nameSpace, n name) uint64 {
	switch {
	case n == "":
		return 0
	case !im.declared.Numbered || space == noteNames:
		number := uint64(im.rosters[space].number(string(n)) + 1)
		im.writer.names.set(space, number, string(n))
		return number
	case space == txnNames:
		return uint64(im.pair("t", n) + 1)
	}
	bits := 64
	if space == keyNames {
		bits = 32
	}
	number, err := strconv.ParseUint(string(n), 10, bits)
	if err != nil {
		im.fail(fmt.Errorf("%q is not a number of %d bits, as a numbered history needs", n, bits))
	}
	return number
}

// pair reads an id such as p2#17.
func (im *importer) pair(prefix string, n name) MessageID {
	rest, prefixed := strings.CutPrefix(string(n), prefix)
	high, low, _ := strings.Cut(rest, "#")
	producer, highErr := strconv.ParseUint(high, 10, 64-sequenceBits)
	sequence, lowErr := strconv.ParseUint(low, 10, sequenceBits)
	if !prefixed || highErr != nil || lowErr != nil {
		im.fail(fmt.Errorf("%q is not an id such as %s2#17, as a numbered history needs", n, prefix))
	}
	return NewMessageID(uint32(producer), sequence)
}
