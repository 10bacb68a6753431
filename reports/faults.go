package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// faultsInView is how many a report lists without being asked.
const faultsInView = 12

// timed is false for a fault that never fired, or was only noticed afterwards.
func timed(f result.Fault) bool { return f.StartS > 0 }

func faultName(f result.Fault) string { return cmp.Or(f.Text, f.Cause) }

// faultTitle has the number that the charts show, where there are several.
func (r run) faultTitle(i int) string {
	if len(r.Faults) == 1 {
		return faultName(r.Faults[i])
	}
	return fmt.Sprintf("%d. %s", i+1, faultName(r.Faults[i]))
}

// FaultSentence describes a lone fault, and counts several by cause, in the order that each first came.
func (r run) FaultSentence() string {
	if f := r.Faults[0]; len(r.Faults) == 1 && timed(f) {
		if f.EndS-f.StartS < 0.01 {
			return fmt.Sprintf("%s, at %.2f s.", faultName(f), f.StartS)
		}
		return fmt.Sprintf("%s, from %.2f s until healed at %.2f s.", faultName(f), f.StartS, f.EndS)
	}
	var causes []string
	counts := map[string]int64{}
	for _, f := range r.Faults {
		if counts[f.Cause]++; counts[f.Cause] == 1 {
			causes = append(causes, f.Cause)
		}
	}
	for i, cause := range causes {
		causes[i] = format.Count(counts[cause]) + " × " + cause
	}
	return strings.Join(causes, ", ") + "."
}

// FewFaults means that FaultRows is short.
func (r run) FewFaults() bool { return len(r.Faults) <= faultsInView }

// faultRow is a fault in words. Status and Evidence say whether it bit.
type faultRow struct {
	Number      int
	Name, Title string
	Cells       []pair
	Status      status
	Evidence    string
	Notes       []string
}

// FaultColumns name the cells of FaultRows.
func (r run) FaultColumns() []string {
	return []string{"Seconds", "No writes at all", "None in a partition", "Recovery", "Worst latency", "Lost", "Repeated"}
}

// FaultRows lists every fault, with what it cost.
func (r run) FaultRows() []faultRow {
	var rows []faultRow
	for i, f := range r.Faults {
		row := faultRow{Number: i + 1, Name: faultName(f), Title: r.faultTitle(i), Notes: r.faultNotes(f)}
		row.Status, row.Evidence = r.bite(f)
		cells := slices.Repeat([]string{absent}, len(r.FaultColumns()))
		if timed(f) {
			cells[0] = fmt.Sprintf("%.2f", f.StartS)
			if end := fmt.Sprintf("%.2f", max(f.StartS, f.EndS)); end != cells[0] {
				cells[0] += "–" + end
			}
		}
		if timed(f) && r.checked() {
			cells[5], cells[6] = format.Count(f.Lost), format.Count(f.Repeated)
		}
		if c := f.Cost; c != nil {
			cells[1], cells[2], cells[3], cells[4] = gapText(c, c.NoWrites), gapText(c, worstPartition(c)), recoveryText(c), worstText(c)
		}
		for column, name := range r.FaultColumns() {
			row.Cells = append(row.Cells, pair{name, cells[column]})
		}
		rows = append(rows, row)
	}
	return rows
}

// FailedFaults are those of the schedule that did not do their job.
func (r run) FailedFaults() []faultRow {
	return slices.DeleteFunc(r.FaultRows(), func(f faultRow) bool { return f.Status.Tone != doubt })
}

func (r run) bite(f result.Fault) (_ status, evidence string) {
	switch s := f.Scheduled; {
	case s == nil && timed(f):
		return status{neutral, "part of the workload"}, ""
	case s == nil:
		return status{neutral, "not scheduled"}, "It was noticed afterwards."
	case s.Error != "":
		return status{doubt, "failed"}, asSentence(s.Error)
	case !timed(f):
		return status{doubt, "never fired"}, ""
	case !s.Bit:
		return status{doubt, "did not bite"}, asSentence(s.Evidence)
	default:
		return status{r.clearTone(), "bit, as scheduled"}, asSentence(s.Evidence)
	}
}

func asSentence(phrase string) string {
	if phrase == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(phrase[size:], ".") + "."
}

func (r run) faultNotes(f result.Fault) (notes []string) {
	if f.Lost > 0 {
		notes = append(notes, "The loss is "+r.allowance(lossKinds...)+".")
	}
	if f.Repeated > 0 {
		notes = append(notes, "The repeats are "+r.allowance(repeatKinds...)+".")
	}
	c := f.Cost
	if c == nil {
		return notes
	}
	if c.Stalled > 0 {
		notes = append(notes, "Writes stalled in "+r.stalledText(c)+".")
	}
	if c.Unacknowledged > 0 {
		notes = append(notes, "No acknowledgement, and so no latency, for "+format.Counted(c.Unacknowledged, "message")+".")
	}
	if c.Recovery != result.Recovered {
		notes = append(notes, asSentence(recoveryNote(c)))
	}
	if c.Shared {
		notes = append(notes, "It overlaps another fault, so its figures are not its alone.")
	}
	return notes
}

// PartitionGapTable lists the longest gaps of each fault or, where there are many, of each that stalled a partition.
func (r run) PartitionGapTable() table {
	t := table{Head: []string{"Fault", "Topic", "Partition", "From, s", "No writes"}}
	for i, f := range r.Faults {
		if f.Cost == nil || f.Cost.Stalled == 0 && !r.FewFaults() {
			continue
		}
		for _, p := range f.Cost.Partitions {
			t.Rows = append(t.Rows, []string{r.faultTitle(i), fmt.Sprint(p.Topic), fmt.Sprint(p.Partition), fmt.Sprintf("%.3f", p.StartS), gapText(f.Cost, p.Gap)})
		}
		if n := f.Cost.PartitionsOmitted; n > 0 {
			t.Rows = append(t.Rows, []string{r.faultTitle(i), "", format.Count(int64(n)) + " more", "", "no longer"})
		}
	}
	return t
}
