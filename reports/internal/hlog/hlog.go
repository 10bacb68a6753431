// Package hlog owns making an HdrHistogram interval log small enough to go inside a page.
package hlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	signature = "#[Histogram log format version"
	// maxLine is far above a histogram with every count in use.
	maxLine = 1 << 20
	maxTags = 16
	// maxPasses is plenty, since each at least halves the intervals.
	maxPasses = 16
)

// Fit returns a log of the given size in at most limit bytes. If it must, it joins neighbouring
// intervals, which keeps every sample, and says how many went into one.
func Fit(log io.Reader, size, limit int64) (fitted []byte, joined int, err error) {
	buffered := bufio.NewReader(log)
	if start, _ := buffered.Peek(len(signature)); string(start) != signature {
		return nil, 0, errors.New("it is not an interval log")
	}
	if size <= limit {
		fitted, err = io.ReadAll(io.LimitReader(buffered, limit))
		return fitted, 1, err
	}
	log, joined = buffered, 1
	for range maxPasses {
		// A joined histogram is larger than any of its parts, so this aims well under the limit.
		n := int(2*size/limit) + 1
		if fitted, err = join(log, n); err != nil {
			return nil, 0, err
		}
		if log, size, joined = bytes.NewReader(fitted), int64(len(fitted)), joined*n; size <= limit {
			return fitted, joined, nil
		}
	}
	return nil, 0, errors.New("it is too large")
}

// window is the intervals that are being joined.
type window struct {
	intervals           int
	from, to, lastStart float64
	byTag               map[string]*hdrhistogram.Histogram
}

// join makes one interval of every n. The lines of an interval, one for each tag, start at the same time.
func join(log io.Reader, n int) ([]byte, error) {
	var out bytes.Buffer
	var w window
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		line := lines.Text()
		if line == "" || line[0] == '#' || line[0] == '"' {
			out.WriteString(line + "\n")
			continue
		}
		e, err := parse(line)
		if err == nil && w.intervals == n && e.start != w.lastStart {
			err = w.flush(&out)
		}
		if err == nil {
			err = w.add(e)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	err := errors.Join(lines.Err(), w.flush(&out))
	return out.Bytes(), err
}

type entry struct {
	tag           string
	start, length float64
	histogram     *hdrhistogram.Histogram
}

func parse(line string) (e entry, err error) {
	fields := strings.Split(line, ",")
	if len(fields) != 5 || !strings.HasPrefix(line, "Tag=") {
		return e, errors.New("not a tagged interval")
	}
	var errs [3]error
	e.tag = fields[0]
	e.start, errs[0] = strconv.ParseFloat(fields[1], 64)
	e.length, errs[1] = strconv.ParseFloat(fields[2], 64)
	e.histogram, errs[2] = hdrhistogram.Decode([]byte(fields[4]))
	return e, errors.Join(errs[:]...)
}

func (w *window) add(e entry) error {
	if w.intervals == 0 {
		*w = window{1, e.start, e.start, e.start, map[string]*hdrhistogram.Histogram{}}
	} else if e.start != w.lastStart {
		w.intervals, w.lastStart = w.intervals+1, e.start
	}
	w.from, w.to = min(w.from, e.start), max(w.to, e.start+e.length)
	switch sum := w.byTag[e.tag]; {
	case sum == nil && len(w.byTag) == maxTags:
		return errors.New("too many tags")
	case sum == nil:
		w.byTag[e.tag] = e.histogram
	case sum.Merge(e.histogram) > 0:
		return errors.New("its histogram has another range than the one before")
	}
	return nil
}

func (w *window) flush(out *bytes.Buffer) error {
	for _, tag := range slices.Sorted(maps.Keys(w.byTag)) {
		h := w.byTag[tag]
		encoded, err := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s,%.3f,%.3f,%.3f,%s\n", tag, w.from, w.to-w.from, float64(h.Max())/1e6, encoded)
	}
	*w = window{}
	return nil
}
