package reports

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// UsageTable is what each node and the generator used in the measured phase.
func (r run) UsageTable() table {
	t := table{Head: []string{"Cost", "CPU a message", "cores", "peak memory", "written", "written a message"}}
	u := r.Usage
	if u == nil {
		return t
	}
	add := func(name string, s result.Spent) {
		if s.CPUS == nil || u.Seconds <= 0 {
			return
		}
		t.Rows = append(t.Rows, []string{
			name, orAbsent(s.CPUPerMessageUS, fineMicros), fmt.Sprintf("%.2f", *s.CPUS/u.Seconds),
			orAbsent(s.PeakMemoryBytes, format.Bytes), orAbsent(s.WrittenBytes, format.Bytes), orAbsent(s.WrittenBytesPerMessage, format.Bytes),
		})
	}
	for _, n := range u.Nodes {
		add(n.Name, n.Spent)
	}
	if len(u.Nodes) > 1 {
		all := u.Broker
		all.PeakMemoryBytes = nil
		add("all nodes", all)
	}
	add("generator", u.Generator.Spent)
	return t
}

// UsageNotes go under the UsageTable.
func (r run) UsageNotes() []string {
	u := r.Usage
	if u == nil {
		return nil
	}
	note := "The generator collected no garbage."
	if g := u.Generator; g.GCCycles > 0 {
		note = fmt.Sprintf("The generator paused for %s in %s.", format.Micros(g.GCPauseUS), format.Counted(g.GCCycles, "garbage collection"))
	}
	if u.Busy != nil && u.Steal != nil {
		note += fmt.Sprintf(" The machine was %.0f%% busy, with %.1f%% stolen.", 100**u.Busy, 100**u.Steal)
	}
	return append([]string{note}, u.Unknown...)
}

func orAbsent[T int64 | float64](value *T, write func(float64) string) string {
	if value == nil {
		return absent
	}
	return write(float64(*value))
}

// fineMicros keeps the fraction of a time that is only a few microseconds.
func fineMicros(us float64) string {
	if us < 999.5 {
		return format.Number(us) + " µs"
	}
	return format.Micros(int64(us + 0.5))
}

func (t *terminal) usage(r run) {
	if r.Usage != nil {
		t.table(r.UsageTable(), r.UsageNotes()...)
	}
}

// table stands apart, with its notes under it.
func (t *terminal) table(cells table, notes ...string) {
	t.out.WriteString("\n")
	if len(cells.Rows) > 0 {
		for i, line := range align(append([][]string{cells.Head}, cells.Rows...)) {
			if i == 0 {
				line = t.paint(neutral, line)
			}
			t.out.WriteString(line + "\n")
		}
	}
	for _, note := range notes {
		t.out.WriteString(strings.Join(format.Wrap(note, terminalColumns), "\n") + "\n")
	}
}
