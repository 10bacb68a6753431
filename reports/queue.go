package reports

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// passage is a label and its sentences.
type passage struct {
	Label     string
	Sentences []string
}

func (r run) queueTally() factSheet {
	q := r.Queue
	return factSheet{"Queue", slices.Concat(
		always(q.Completed, "completed", "completed"),
		always(q.HandedBack, "failed attempt", "failed attempts"),
		always(q.Crashes, "worker crash", "worker crashes"),
		always(q.Redelivered, "redelivery", "redeliveries"),
	)}
}

// HasTasks means that a queue's workers did more than acknowledge.
func (r run) HasTasks() bool { return len(r.queuePassages()) > 0 }

// queuePassages are for the formats without tables.
func (r run) queuePassages() (passages []passage) {
	q := r.Queue
	if q == nil {
		return nil
	}
	add := func(label string, rows []namedSpread) {
		p := passage{Label: label}
		for _, row := range rows {
			p.Sentences = append(p.Sentences, fmt.Sprintf("%s: p50 %s, p99 %s, max %s (%s).",
				row.name, format.Micros(row.P50), format.Micros(row.P99), format.Micros(row.Max), format.Counted(row.Count, "task")))
		}
		if len(rows) > 0 {
			passages = append(passages, p)
		}
	}
	if add("Waiting", r.waits()); q.Tasks != nil {
		passages = append(passages, passage{"Workers", []string{"Busy " + percent(q.Tasks.Utilisation) + " of their time: " + r.utilisationRange() + "."}})
	}
	if add("Redelivery", r.redeliveries()); q.DeadLetters != nil {
		passages = append(passages, passage{"Dead letters", []string{r.DeadLetterSentence()}})
	}
	return passages
}

type namedSpread struct {
	name string
	result.Spread
}

func sampled(rows ...namedSpread) []namedSpread {
	return slices.DeleteFunc(rows, func(row namedSpread) bool { return row.Count <= 0 })
}

func (r run) waits() []namedSpread {
	t := r.Queue.Tasks
	if t == nil {
		return nil
	}
	rows := []namedSpread{{"In all", t.Wait}, {"Behind slow tasks", t.WaitBehindSlow}}
	for priority, wait := range slices.Backward(t.WaitByPriority) {
		rows = append(rows, namedSpread{"At priority " + strconv.Itoa(priority), wait})
	}
	return sampled(rows...)
}

func (r run) redeliveries() []namedSpread {
	return sampled(namedSpread{"After a crash", r.Queue.AfterCrash}, namedSpread{"After a failure", r.Queue.AfterFailure})
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func (r run) utilisationRange() string {
	workers := r.Queue.Tasks.Workers
	if len(workers) < 2 {
		return format.Counted(len(workers), "worker")
	}
	least, most := workers[0].Utilisation, workers[0].Utilisation
	for _, w := range workers {
		least, most = min(least, w.Utilisation), max(most, w.Utilisation)
	}
	return fmt.Sprintf("%s, from %s to %s", format.Counted(len(workers), "worker"), percent(least), percent(most))
}

// DeadLetterSentence sets what was found there against the poison.
func (r run) DeadLetterSentence() string {
	d := r.Queue.DeadLetters
	return fmt.Sprintf("%s of %s and %s, with deliveries limited to %d.",
		format.Count(d.Poison), format.Counted(d.PoisonDelivered, "poison message"), format.Counted(d.Others, "other"), d.MaxDeliveries)
}

// TaskFigures are the four numbers that tell task queues apart.
func (r run) TaskFigures() (figures []keyFigure) {
	q := r.Queue
	timed := func(name string, s result.Spread, none string) keyFigure {
		if s.Count <= 0 {
			return keyFigure{Name: name, Value: absent, Note: none}
		}
		return keyFigure{Name: name, Value: format.Micros(s.P50), Note: fmt.Sprintf("p50 of %s; max %s", format.Counted(s.Count, "task"), format.Micros(s.Max))}
	}
	if t := q.Tasks; t != nil {
		figures = append(figures, timed("Wait behind slow tasks", t.WaitBehindSlow, "no task waited behind one"),
			keyFigure{Name: "Worker utilisation", Value: percent(t.Utilisation), Note: r.utilisationRange()})
	}
	figures = append(figures, timed("Redelivery after a crash", q.AfterCrash, "none was seen"))
	if d := q.DeadLetters; d != nil {
		figures = append(figures, keyFigure{Name: "Dead letters", Value: format.Count(d.Poison + d.Others),
			Note: fmt.Sprintf("%s of %s", format.Count(d.Poison), format.Counted(d.PoisonDelivered, "poison message"))})
	}
	return figures
}

// TaskTimes has every time that was measured for tasks.
func (r run) TaskTimes() table {
	t := table{Head: []string{"Time", "p50", "p99", "max", "tasks"}}
	add := func(what string, rows []namedSpread) {
		for _, row := range rows {
			t.Rows = append(t.Rows, []string{what + row.name, format.Micros(row.P50), format.Micros(row.P99), format.Micros(row.Max), format.Count(row.Count)})
		}
	}
	if add("Waiting · ", r.waits()); r.Queue.Tasks != nil {
		add("", sampled(namedSpread{"Until completed", r.Queue.Tasks.Completion}))
	}
	add("Redelivery · ", r.redeliveries())
	return t
}

// WorkerTable needs Queue.Tasks.
func (r run) WorkerTable() table {
	t := table{Head: []string{"Worker", "subscription", "attempts", "busy"}}
	for _, w := range r.Queue.Tasks.Workers {
		t.Rows = append(t.Rows, []string{"consumer " + strconv.Itoa(w.Consumer), strconv.Itoa(w.Subscription), format.Count(w.Attempts), percent(w.Utilisation)})
	}
	return t
}

// DeadLetterTable needs Queue.DeadLetters.
func (r run) DeadLetterTable() table {
	t := table{Head: []string{"Message", "subscription", "poison", "failed attempts", "read at"}}
	for _, d := range r.Queue.DeadLetters.First {
		poison := "no"
		if d.Poison {
			poison = "yes"
		}
		t.Rows = append(t.Rows, []string{d.Message, strconv.Itoa(d.Subscription), poison, strconv.Itoa(d.Failures), format.Seconds(d.AtS)})
	}
	return t
}
