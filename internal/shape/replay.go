package shape

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// MaxReplayBytes bounds a file to replay, which is held in memory.
	MaxReplayBytes = 2*units.GiB - 1
	maxLineBytes   = 63 * units.MiB
)

// Replay is the lines of a file, without their endings. Empty lines are left out.
type Replay struct {
	// Span is of the lines.
	Span Span
	text []byte
	ends []uint32
}

// ReadReplay keeps the lines of a file of about this size.
func ReadReplay(file io.Reader, sizeBytes int64) (*Replay, error) {
	r := &Replay{text: make([]byte, 0, min(sizeBytes, MaxReplayBytes))}
	var err error
	r.Span, err = scanLines(file, func(line []byte) {
		r.text = append(r.text, line...)
		r.ends = append(r.ends, uint32(len(r.text)))
	})
	return r, err
}

// SurveyReplay finds what ReadReplay would, and keeps no line.
func SurveyReplay(file io.Reader) (Span, error) { return scanLines(file, func([]byte) {}) }

func scanLines(file io.Reader, take func(line []byte)) (Span, error) {
	span, lines, total := Span{Least: math.MaxInt}, int64(0), int64(0)
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 64*units.KiB), maxLineBytes)
	number := 1
	for ; scanner.Scan(); number++ {
		line := scanner.Bytes()
		if len(line) == 0 {
			continue
		}
		if lines, total = lines+1, total+int64(len(line)); total > MaxReplayBytes {
			return Span{}, errors.New("it is above the limit of 2GiB; replay a part of it")
		}
		span.Least, span.Most = min(span.Least, len(line)), max(span.Most, len(line))
		take(line)
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Span{}, fmt.Errorf("line %d is above the limit of %s; each line is one message", number, units.ExactBytes(maxLineBytes))
	case err != nil:
		return Span{}, err
	case lines == 0:
		return Span{}, errors.New("it has no line to send")
	}
	span.Mean = int((total + lines/2) / lines)
	return span, nil
}

// Line starts over after the last.
func (r *Replay) Line(index uint64) []byte {
	i := index % uint64(len(r.ends))
	if i == 0 {
		return r.text[:r.ends[0]]
	}
	return r.text[r.ends[i-1]:r.ends[i]]
}
