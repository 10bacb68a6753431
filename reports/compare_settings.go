package reports

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// promised is a sentence, and the runs that have it.
type promised struct {
	Text, By string
	Shared   bool
}

func promises(runs []run) []promised { return gather(runs, func(r run) []string { return r.Promise }) }

// gather lists each sentence once.
func gather(runs []run, of func(run) []string) (all []promised) {
	for _, r := range runs {
		for _, text := range of(r) {
			if slices.ContainsFunc(all, func(p promised) bool { return p.Text == text }) {
				continue
			}
			var by []string
			for i, other := range runs {
				if slices.Contains(of(other), text) {
					by = append(by, letter(i))
				}
			}
			all = append(all, promised{text, strings.Join(by, ", "), len(by) == len(runs)})
		}
	}
	return all
}

// disagreement is empty if the runs agree.
func disagreement(runs []run, of func(run) string) string {
	var labels, values []string
	for i, r := range runs {
		labels, values = append(labels, letter(i)), append(values, of(r))
	}
	if allSame(values) {
		return ""
	}
	return whoHasWhat(labels, values)
}

func allSame(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return v != values[0] })
}

// whoHasWhat writes "all in A, C; 1 in B".
func whoHasWhat(labels, values []string) string {
	var phrases []string
	for i, value := range values {
		if slices.Index(values, value) < i {
			continue
		}
		var with []string
		for j := range values {
			if values[j] == value {
				with = append(with, labels[j])
			}
		}
		phrases = append(phrases, value+" in "+strings.Join(with, ", "))
	}
	return strings.Join(phrases, "; ")
}

func differences(runs []run) table {
	const unset = "not set"
	t := table{Head: []string{"Setting"}}
	rows := map[string]int{}
	for column, r := range runs {
		t.Head = append(t.Head, letter(column))
		for _, fact := range r.comparedFacts() {
			if _, seen := rows[fact.Name]; !seen {
				rows[fact.Name] = len(t.Rows)
				t.Rows = append(t.Rows, append([]string{fact.Name}, slices.Repeat([]string{unset}, len(runs))...))
			}
			t.Rows[rows[fact.Name]][column+1] = cmp.Or(fact.Value, unset)
		}
	}
	t.Rows = slices.DeleteFunc(t.Rows, func(row []string) bool { return allSame(row[1:]) })
	return t
}

// comparedFacts reflects over the workload, so that a field added to it cannot be forgotten.
func (r run) comparedFacts() []pair {
	facts := []pair{
		{"scenario", r.Name}, {"target", r.Target.Name}, {"nodes", format.Count(int64(r.Target.Nodes))},
		{"warm-up", format.Seconds(r.WarmupS)}, {"measured", format.Seconds(r.DurationS)},
	}
	for field, value := range reflect.ValueOf(r.Load).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		text := fmt.Sprint(value.Interface())
		switch {
		case name == "rate":
			text = choose(r.FlatOut(), "flat out", perSecond(r.Load.Rate))
		case name == "size_bytes":
			name, text = "size", format.ExactBytes(value.Int())
		case value.Kind() == reflect.Bool:
			text = choose(value.Bool(), "yes", "no")
		}
		facts = append(facts, pair{strings.ReplaceAll(name, "_", " "), text})
	}
	var causes []string
	for _, f := range r.Faults {
		if f.Scheduled != nil {
			causes = append(causes, f.Cause)
		}
	}
	facts = append(facts, pair{"faults", strings.Join(causes, ", ")})
	// The first sheet repeats the workload, with what was measured mixed in.
	for _, sheet := range r.Setup()[1:] {
		for _, fact := range sheet.Facts {
			facts = append(facts, pair{sheet.Title + ": " + fact.Name, fact.Value})
		}
	}
	return facts
}
