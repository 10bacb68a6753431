// Package refusal owns the error that pairs a Kafka error code with a reason,
// so that the code which finds a problem also decides what the client is told.
package refusal

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

type refusal struct {
	code    *kerr.Error
	reason  string
	records []Record
}

// Record says what is wrong with one record of a batch.
type Record struct {
	Index  int32
	Reason string
}

func (r *refusal) Error() string { return r.reason }
func (r *refusal) Unwrap() error { return r.code }

// New returns an error that reads as the formatted reason and wraps code.
func New(code *kerr.Error, format string, args ...any) error {
	return &refusal{code: code, reason: fmt.Sprintf(format, args...)}
}

// OfRecords is New for a batch that is refused because of some of its records.
func OfRecords(code *kerr.Error, records []Record, format string, args ...any) error {
	return &refusal{code: code, reason: fmt.Sprintf(format, args...), records: records}
}

// Records returns the records that err blames, if any.
func Records(err error) []Record {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.records
	}
	return nil
}

// Code returns the code that goes on the wire for err, which is 0 for nil.
func Code(err error) int16 {
	if err == nil {
		return 0
	}
	if known, ok := errors.AsType[*kerr.Error](err); ok {
		return known.Code
	}
	return kerr.UnknownServerError.Code
}

// maxMessageBytes keeps a reason that quotes the client's input within what a
// protocol string can hold.
const maxMessageBytes = 1024

// Message returns the message that goes on the wire for err, which is null for nil.
func Message(err error) *string {
	if err == nil {
		return nil
	}
	message := err.Error()
	return new(message[:min(len(message), maxMessageBytes)])
}
