package scenario

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	// A report has so many lines of each instance's start, of its end, and after each fault's start and end.
	excerptLines     = 12
	maxExcerptLines  = 1000
	maxExcerptRunes  = 400
	excerptAftermath = 5.0
)

var messageNumber = regexp.MustCompile(`\bp(\d+)#(\d+)`)

// addApplication comes when the application has ended, and the faults and the anomalies are in place.
func (r *run) addApplication(saved *result.Run, load *measured) {
	a, served := r.spec.Application, load.Served
	found := &result.Application{
		Command: a.ShownCommand(), Instances: a.Instances, Claims: a.Delivery, Input: r.destinations.Destinations[0], Output: outputFile,
		Outputs: served.Outputs, Unidentified: served.Unidentified, Keys: r.spec.Workload.Keys, ScatteredKeys: served.ScatteredKeys,
	}
	if len(r.destinations.Destinations) > 1 {
		found.Output = r.destinations.Destinations[1]
	}
	saved.Application, saved.Load.Delivery, saved.Messages.Received = found, a.Delivery, served.Outputs
	for _, exit := range r.application.Exits() {
		found.Exits = append(found.Exits, result.LogLine{AtS: exit.At.Sub(load.Started).Seconds(), Instance: exit.Instance, Text: exit.Text})
	}
	lines := newExcerpt(saved.Faults)
	err := r.application.ReadLogs(func(line testbed.LogLine) {
		found.LogLines++
		lines.add(result.LogLine{AtS: line.At.Sub(load.Started).Seconds(), Instance: line.Instance, Text: line.Text})
	})
	found.Log = lines.all()
	if err = errors.Join(err, writeOddInputs(r.dir, served, found)); err != nil {
		saved.Warnings = append(saved.Warnings, fmt.Sprintf("The application's files are incomplete: %v.", err))
	}
	saved.Warnings = append(saved.Warnings, warningsAboutApplication(found, r.spec.UsesExisting(), a.Restart)...)
	for _, anomaly := range saved.Anomalies {
		for i := range anomaly.Examples {
			example := &anomaly.Examples[i]
			example.Text = withIDs(example.Text, served)
			for j, line := range example.Evidence {
				example.Evidence[j] = withIDs(line, served)
			}
		}
	}
}

// withIDs names messages as the application knew them, so that its logs can be searched.
func withIDs(text string, served *loadgen.Served) string {
	return messageNumber.ReplaceAllStringFunc(text, func(name string) string {
		producer, sequence, _ := strings.Cut(name[1:], "#")
		p, _ := strconv.ParseUint(producer, 10, 32)
		n, _ := strconv.ParseUint(sequence, 10, 64)
		return served.Name(history.NewMessageID(uint32(p), n))
	})
}

func warningsAboutApplication(a *result.Application, shared, restarts bool) (warnings []string) {
	if a.Unidentified > 0 && !shared {
		warnings = append(warnings, fmt.Sprintf("%s of the application's outputs had no input's id, and were not counted.", units.FormatCount(a.Unidentified)))
	}
	if a.ScatteredKeys > 0 {
		warnings = append(warnings, fmt.Sprintf("The outputs of %s keys went to several partitions, so their order was checked only within each. A reader of the output gets no order between partitions.",
			units.FormatCount(a.ScatteredKeys)))
	}
	if len(a.Exits) > 0 && restarts {
		warnings = append(warnings, fmt.Sprintf("Instances exited by themselves, and were started again: %d times. At %.1f s, %s.", len(a.Exits), a.Exits[0].AtS, a.Exits[0].Text))
	}
	return warnings
}

// failForExit is for an application that was not to be restarted.
func failForExit(saved *result.Run) {
	if exits := saved.Application.Exits; len(exits) > 0 {
		saved.Verdict = result.Fail
		saved.Reasons = slices.Insert(saved.Reasons, 0, fmt.Sprintf(
			"The application exited: at %.1f s, %s. If something restarts it where it really runs, set application.restart.", exits[0].AtS, exits[0].Text))
	}
}

// writeOddInputs counts them too.
func writeOddInputs(dir string, served *loadgen.Served, into *result.Application) error {
	file, err := os.Create(filepath.Join(dir, oddInputsFile))
	// After an error the file takes nothing, and the counts are still made.
	rows := csv.NewWriter(bufio.NewWriter(file))
	_ = rows.Write([]string{"id", "key", "due_s", "outputs"})
	for input := range served.Odd {
		if input.Outputs == 0 {
			into.Unanswered++
		} else {
			into.Repeated++
		}
		_ = rows.Write([]string{input.ID, input.Key, fmt.Sprintf("%.3f", input.Due.Seconds()), strconv.Itoa(input.Outputs)})
	}
	rows.Flush()
	return cmp.Or(err, rows.Error(), file.Close())
}

// excerpt picks the lines of a log that a reader wants beside the faults. It takes each instance's in order.
type excerpt struct {
	moments []float64
	kept    []result.LogLine
	// taken counts by instance and moment, of which -1 is the instance's start. Tails are the latest lines that were not taken.
	taken map[[2]int]int
	tails map[int][]result.LogLine
}

func newExcerpt(faults []result.Fault) *excerpt {
	e := &excerpt{taken: map[[2]int]int{}, tails: map[int][]result.LogLine{}}
	for _, f := range faults {
		e.moments = append(e.moments, f.StartS, f.EndS)
	}
	slices.Sort(e.moments)
	return e
}

func (e *excerpt) add(line result.LogLine) {
	if runes := []rune(line.Text); len(runes) > maxExcerptRunes {
		line.Text = string(runes[:maxExcerptRunes]) + "…"
	}
	after, _ := slices.BinarySearch(e.moments, line.AtS)
	slot := [2]int{line.Instance, after - 1}
	if e.taken[slot] < excerptLines && len(e.kept) < maxExcerptLines && (after == 0 || line.AtS < e.moments[after-1]+excerptAftermath) {
		e.taken[slot]++
		e.kept = append(e.kept, line)
		return
	}
	tail := e.tails[line.Instance]
	e.tails[line.Instance] = append(tail[max(0, len(tail)+1-excerptLines):], line)
}

func (e *excerpt) all() []result.LogLine {
	lines := e.kept
	for _, tail := range e.tails {
		lines = append(lines, tail...)
	}
	slices.SortStableFunc(lines, func(a, b result.LogLine) int { return cmp.Compare(a.AtS, b.AtS) })
	return lines
}
