package loadgen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// maxLatencyLineBytes is more than a histogram takes with every count set.
const maxLatencyLineBytes = 1 << 20

// latencyReader reads what a latencyLog wrote. It ignores the wall-clock times in the header.
type latencyReader struct {
	lines *bufio.Scanner
	line  int
	// held means that the scanner's line is for a later interval.
	held   bool
	counts [metrics]int64
}

func newLatencyReader(in io.Reader) *latencyReader {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLatencyLineBytes)
	return &latencyReader{lines: lines}
}

// readUntil merges the intervals that start no later than startS.
func (r *latencyReader) readUntil(startS float64, into histograms) error {
	for r.held || r.lines.Scan() {
		if !r.held {
			r.line++
		}
		var err error
		if r.held, err = r.take(r.lines.Text(), startS, into); err != nil {
			return fmt.Errorf("line %d is damaged: %w", r.line, err)
		} else if r.held {
			return nil
		}
	}
	return r.lines.Err()
}

func (r *latencyReader) take(line string, untilS float64, into histograms) (later bool, err error) {
	line, tagged := strings.CutPrefix(line, "Tag=")
	if !tagged {
		return false, nil
	}
	fields := strings.Split(line, ",")
	m := slices.Index(metricTags[:], fields[0])
	if len(fields) != 5 || m < 0 {
		return false, errors.New("it is not a known tag and four fields")
	}
	if startS, err := strconv.ParseFloat(fields[1], 64); err != nil || startS > untilS {
		return err == nil, err
	}
	h, err := hdrhistogram.Decode([]byte(fields[4]))
	if err != nil {
		return false, err
	}
	r.counts[m] += h.TotalCount() - into[m].Merge(h)
	return false, nil
}
