package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/loadgen"
)

// logEvery spaces the lines where they cannot be redrawn.
const logEvery = 5 * time.Second

// statusLine redraws one line on a terminal, and elsewhere adds a line now and then.
type statusLine struct {
	out     *os.File
	stage   string
	printed time.Time
}

func (s *statusLine) show(stage, line string) {
	line = inert.Line(line)
	if isTerminal(s.out) {
		// A line that wraps cannot be redrawn.
		if width, _, err := term.GetSize(int(s.out.Fd())); err == nil && width > 1 {
			line = fmt.Sprintf("%.*s", width-1, line)
		}
		fmt.Fprint(s.out, "\r\x1b[K", line)
	} else if stage != s.stage || time.Since(s.printed) >= logEvery {
		fmt.Fprintln(s.out, line)
		s.stage, s.printed = stage, time.Now()
	}
}

// follow gives each fault a line that stays.
func (s *statusLine) follow(p scenario.Progress) {
	if p.Fault == "" {
		s.show(p.Stage, describeProgress(p))
		return
	}
	s.clear()
	fmt.Fprintln(s.out, inert.Line(p.Fault))
}

func (s *statusLine) clear() {
	if isTerminal(s.out) {
		fmt.Fprint(s.out, "\r\x1b[K")
	}
}

func describeProgress(p scenario.Progress) string {
	l := p.Load
	switch {
	case l == nil:
		return p.Stage
	case l.Phase == loadgen.Draining:
		return fmt.Sprintf("%s: %s sent, %s acked, %s received", p.Stage, units.FormatCount(l.Sent), units.FormatCount(l.Acked), units.FormatCount(l.Received))
	case l.Phase == loadgen.ReadingBack:
		return fmt.Sprintf("%s: %s of %s", p.Stage, units.FormatCount(l.ReadBack), units.FormatCount(l.Acked))
	}
	line := fmt.Sprintf("%s: %v of %v", p.Stage, l.Elapsed.Truncate(time.Second), p.Planned)
	if l.Elapsed > p.Planned {
		line += " and on until the faults or the backlog are over"
	}
	if seconds := l.Latest.EndS - l.Latest.StartS; seconds > 0 {
		line += fmt.Sprintf(", %s msg/s", units.FormatCount(int64(float64(l.Latest.Acked)/seconds)))
	}
	if l.Latest.EndToEnd.Count > 0 {
		line += fmt.Sprintf(", end-to-end p99 %.2f ms", float64(l.Latest.EndToEnd.P99)/1000)
	}
	return line
}
